"""Labelled corpora: reading, cleaning, auditing and splitting."""
