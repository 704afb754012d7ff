"""Eager calls on large arrays: they run compiled steps on the pool of threads that compiled programs use."""
