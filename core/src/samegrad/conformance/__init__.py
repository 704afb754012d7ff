"""The conformance suite, which proves a backend."""
