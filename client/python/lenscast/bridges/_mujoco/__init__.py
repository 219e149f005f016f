"""MuJoCo's scenes in a world."""
