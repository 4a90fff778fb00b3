"""What runs beside a host, from a copy that no agent can change."""
