"""samegrad."""
