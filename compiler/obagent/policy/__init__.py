"""The typed policy: its schema, defaults, inventory, migration and layers."""
