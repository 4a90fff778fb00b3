"""What a reviewer reads: views, diffs, explanations and reports."""
