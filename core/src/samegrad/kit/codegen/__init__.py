"""Fuse a program into loops, and write those in a language of the C family."""
