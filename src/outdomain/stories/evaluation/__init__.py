"""From the scores of single stories to comparisons of collections."""
