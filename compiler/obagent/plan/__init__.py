"""The plan: its types and its bytes."""
