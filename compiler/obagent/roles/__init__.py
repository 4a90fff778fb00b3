"""RoleHub roles: catalogs, downloads, verification and vendoring."""
