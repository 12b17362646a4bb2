"""What each rule runs. A stage has its own module, since a job reruns when code it imports changes."""
