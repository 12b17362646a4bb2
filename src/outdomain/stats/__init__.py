"""Intervals and tests, for both studies."""
