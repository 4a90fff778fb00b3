"""Putting a plan into DeepSeek Harness."""

from obagent.hosts.dsh.standalone import patch

__all__ = ["patch"]
