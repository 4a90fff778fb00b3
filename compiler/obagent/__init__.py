"""Policy for coding agents, compiled into a plan. Programs start at `load_plan`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from obagent.diagnostics import Refusal
    from obagent.plan.codec import load_plan
    from obagent.plan.model import Plan

__version__ = "0.1.0"
__all__ = ["Plan", "Refusal", "load_plan"]
_MODULES = {"Plan": "plan.model", "Refusal": "diagnostics", "load_plan": "plan.codec"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `__main__` can set up the process before any library loads."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
