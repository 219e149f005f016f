"""Worlds, what they hold, and the captures that are made of them."""
