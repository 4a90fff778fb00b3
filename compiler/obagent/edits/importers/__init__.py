"""Turning existing agent configuration into a policy."""
