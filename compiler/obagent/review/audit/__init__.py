"""What agents did: reading the audit log, and summing it up."""
