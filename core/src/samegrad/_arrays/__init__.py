"""Storage, views, shape and dtype rules, decompositions and dispatch. Nothing here knows of gradients."""

from . import decompositions as decompositions  # registers them with dispatch
