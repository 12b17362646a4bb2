"""The classification study: learners, the saved model, their evaluation and its report."""
