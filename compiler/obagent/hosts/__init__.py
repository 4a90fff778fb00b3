"""Putting a plan into a host, and proving that it holds."""
