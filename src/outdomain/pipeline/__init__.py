"""What the rules in workflow/ lean on: the config's wildcards, what is up to date, and running one job."""
