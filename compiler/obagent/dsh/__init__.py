"""Putting a plan into DeepSeek Harness."""

from obagent.dsh.standalone import patch

__all__ = ["patch"]
