"""The classification study's sections of the report."""
