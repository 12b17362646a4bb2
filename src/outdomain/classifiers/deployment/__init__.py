"""After shipping: what a saved model makes of a new file, and how far that can be trusted."""
