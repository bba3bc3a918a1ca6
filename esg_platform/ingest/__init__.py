"""Stores what the sources deliver, and derives the core tables from it."""
