"""From a validated config to the jobs that the workflow must run."""
