"""A role's files: RoleHub's format, its digests, and the checks that a role must pass."""
