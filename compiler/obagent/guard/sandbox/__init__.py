"""Runs an agent's commands in a sandbox of the system that holds its file and site rules.

`Sandboxes.confine` puts a launcher in front of a command. As that starts, it asks the judge's
process for the sandbox: `survey` finds what the rules close right now, `layout` adds what git and
the host need, and `bubblewrap` or `seatbelt` spells that out.
"""
