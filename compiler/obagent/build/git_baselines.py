"""Baselines in other repositories."""

from typing import Any

from obagent.diagnostics import Diagnostic, Refusal
from obagent.policy.layers import Layer
from obagent.source.node import Node


def git_baseline(loader: Any, item: Node) -> Layer:
    message = "git baselines are not supported yet"
    raise Refusal(Diagnostic(code="unsupported", message=message, at=item.at, help="copy the file"))
