"""All of a GPU backend but its driver: the hooks, and plans that turn any call into launches of generated kernels."""
