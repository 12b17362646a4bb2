"""What is measured of a story without a tuned model."""
