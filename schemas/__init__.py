"""The JSON Schemas of the files that obagent reads and writes."""
