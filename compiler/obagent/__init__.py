"""Agent policy for DeepSeek Harness. Hosts start at `load_plan`."""

from obagent.diagnostics import Refusal
from obagent.plan.codec import load_plan
from obagent.plan.model import Plan

__version__ = "0.1.0"
__all__ = ["Plan", "Refusal", "load_plan"]
