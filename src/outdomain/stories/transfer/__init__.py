"""Commonsense transfer: a model is tuned on authored stories, and predicts the objects of others' tuples."""
