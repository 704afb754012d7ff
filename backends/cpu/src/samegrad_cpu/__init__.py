"""The cpu backend of samegrad."""
