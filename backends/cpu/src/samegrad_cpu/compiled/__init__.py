"""The `compile` hook: a program becomes generated C, and a step becomes one call of it."""

from .executable import compile_program

__all__ = ["compile_program"]
