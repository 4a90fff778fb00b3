"""Putting a plan into DeepSeek Harness."""
