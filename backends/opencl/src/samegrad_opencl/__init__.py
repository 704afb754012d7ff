"""The OpenCL backend of samegrad."""
