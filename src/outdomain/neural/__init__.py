"""Hugging Face models: loading them, and running them without spending work on padding."""
