"""The jobs of the story study. Each has a module to itself, so that an edit reruns only its own stage."""
