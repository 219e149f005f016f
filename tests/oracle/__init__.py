"""Right answers, worked out in ways that share nothing with the server."""
