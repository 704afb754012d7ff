"""What stands in for the hardware, the driver, the compiler and cuBLAS."""
