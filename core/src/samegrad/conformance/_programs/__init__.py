"""Whole programs with their true gradients."""
