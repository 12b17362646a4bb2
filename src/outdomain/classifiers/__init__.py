"""The learners, one module a kind, and the saved model that wraps them."""
