"""The profiler: where the time of a block of code went."""
