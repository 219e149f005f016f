"""What a camera saw, as arrays, labels, files and pictures."""
