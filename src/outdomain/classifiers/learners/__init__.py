"""The learners, one module a kind, and the parts that they share."""
