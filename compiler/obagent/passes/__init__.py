"""Pure functions from a policy to the parts of a plan. They read and print nothing."""
