"""The audit log: one record for each judged call."""
