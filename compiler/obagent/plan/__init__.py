"""The plan: its types, its bytes, and what a session sees of it."""
