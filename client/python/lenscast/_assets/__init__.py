"""Models, images and arrays on their way to a server."""
