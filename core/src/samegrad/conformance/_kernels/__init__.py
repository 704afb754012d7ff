"""Call single kernels, and hold them to references."""
