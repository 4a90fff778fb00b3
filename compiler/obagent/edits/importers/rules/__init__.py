"""Turns Claude Code's and OpenCode's permission rules into gates."""
