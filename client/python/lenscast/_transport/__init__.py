"""Sockets, and the messages that travel over them."""
