"""What is computed from one text and fixed resources, with no labels."""
