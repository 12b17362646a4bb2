"""`outdomain.compare`: the workflow, for a table that a Python program holds."""
