"""The viewer: an ordinary client that shows its frames on a web page."""
