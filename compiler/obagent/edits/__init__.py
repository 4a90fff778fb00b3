"""Whatever rewrites a user's policy."""
