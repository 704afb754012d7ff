"""`jit`: `compiled` finds a `trace` whose key (`arguments`) and `conditions` hold, or makes one, and runs it."""
