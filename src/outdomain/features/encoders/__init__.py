"""Hugging Face encoders, run without spending work on padding."""
