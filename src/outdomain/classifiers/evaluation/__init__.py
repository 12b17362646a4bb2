"""From the models' held-out predictions to figures and a choice."""
