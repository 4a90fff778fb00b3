"""Claude Code: a hook in its settings enforces the plan, and a plugin shapes each session."""
