"""The OpenCL backend of samegrad.

Nothing in it is public. samegrad finds the plugin by its entry point.
"""

from .backend import OpenCLBackend as OpenCLBackend
