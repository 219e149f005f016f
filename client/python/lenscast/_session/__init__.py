"""A session on a server, which may be one that we start."""
