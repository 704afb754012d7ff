"""Saving and loading, in the safetensors format.

The safetensors library is not used: its NumPy reader lacks bfloat16, and both ways it needs whole tensors on the host.
"""
