"""Functions of functions: derivatives and compilation."""
