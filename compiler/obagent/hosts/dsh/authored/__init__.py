"""The entries that models make: their store, their ceiling, and their way into a policy."""
