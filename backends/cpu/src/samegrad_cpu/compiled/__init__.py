"""The `compile` hook: a program becomes generated C, and a step becomes one call of it."""
