"""Aliases, and the gate that a model passes before one moves to it."""
