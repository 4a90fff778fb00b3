"""The pipeline from a policy file to its plan."""
