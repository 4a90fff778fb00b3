"""What runs beside Claude Code: its hook, its shell prefix, and the process that answers both."""
