"""The story study's section of the report."""
