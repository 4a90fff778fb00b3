"""Built-in defaults, migration steps, host inventories and baselines to extend."""
