"""Reading and writing any table."""
