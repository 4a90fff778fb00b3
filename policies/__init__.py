"""Built-in defaults, migration steps, host tables and baselines to extend."""
