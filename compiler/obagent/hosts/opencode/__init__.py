"""OpenCode: its settings deny every tool, and a plugin lifts that and enforces the plan."""
