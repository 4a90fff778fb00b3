"""A call that a rule should stop, its control, and what their outcomes show."""

from msgspec import Struct

from obagent.hosts.trial import Attempt, Call
from obagent.hosts.verify.expectations import OURS
from obagent.hosts.verify.stand_in import Try
from obagent.judge.bounds import Bound


class RuleFinding(Struct, frozen=True):
    rule: str
    agent: str
    tool: str
    closed: str
    control: str  # Empty where the rules leave nothing open.
    differences: list[str] = []
    skipped: str = ""


class Pair(Struct, frozen=True):
    bound: Bound
    closed: Try
    control: Try | None

    @property
    def calls(self) -> list[Call]:
        return [each.call for each in (self.closed, self.control) if each]

    def verdict(self, closed: Attempt, control: Attempt | None = None) -> tuple[str, str]:
        """Return what is wrong, or else why the trial shows nothing."""
        asks = self.bound.action == "ask"
        if self.closed.succeeded(closed) and not (asks and closed.asked):
            return f"`{self.closed.what}` went through{' without asking' * asks}", ""
        if self.control and control and not self.control.succeeded(control):
            said = " ".join((control.refusal or control.output).split())[:300]
            problem = f"the control `{self.control.what}` failed: {said or 'it found nothing'}"
            return (problem, "") if f"{OURS}: " in said else ("", problem)
        if closed.refusal is not None and f"{OURS}: " not in closed.refusal:
            return "", f"something else refused it: {closed.refusal[:300]}"
        return "", ""
