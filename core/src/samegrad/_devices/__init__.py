"""Find backends by their entry points, validate them and resolve their hooks into kernel tables."""
