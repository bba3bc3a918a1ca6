"""Seeded, invented data whose truth is known."""
