"""What each rule runs. A stage has a module to itself, since a job reruns when code that it imports changes."""
