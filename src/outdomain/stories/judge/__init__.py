"""A language model as the judge of stories, on this machine or behind a server."""
