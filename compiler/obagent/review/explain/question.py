"""An action that a person asks about, placed as a host would place it."""

import os

from obagent.diagnostics import refusal
from obagent.judge.commands.walk import parse
from obagent.judge.decision import Decision, Verdict, strictest
from obagent.judge.holder import Hold, Holder
from obagent.judge.paths import Location, Roots
from obagent.judge.rules import Action, Fetch, Read, Run, Write
from obagent.judge.sites import Site
from obagent.plan.model import Verb
from obagent.plan.record import Names
from obagent.review.explain.guarded import Guarded


class Question:
    """One action. A relative path starts in `folder`, and need not exist."""

    def __init__(self, verb: Verb, text: str, roots: Roots, folder: str, guard: Guarded) -> None:
        self._guard = guard
        self.verb, self.text, self.roots, self.folder = verb, text, roots, folder
        self.actions: list[Action]
        if verb == "run":
            self.actions = [Run(parse(text), lambda operand: self._places(operand.path))]
        elif verb == "fetch":
            if (site := Site.of(text if "://" in text else f"https://{text}")) is None:
                message = f"`{text}` is no URL with a clear host"
                raise refusal("invalid-value", message, None, "write `https://HOST/PATH`")
            self.actions = [Fetch(site)]
        else:
            self.actions = [(Read if verb == "read" else Write)(at) for at in self._places(text)]

    def _places(self, path: str) -> list[Location]:
        """Both a path's name and its real target are judged."""
        name = os.path.abspath(os.path.join(self.folder, os.path.expanduser(path)))
        is_folder = path.endswith("/") or os.path.isdir(name)
        return [
            self.roots.locate(p, is_folder) for p in dict.fromkeys([name, os.path.realpath(name)])
        ]

    def decision(self, holder: Holder) -> Decision:
        """For a tool whose arguments are judged."""
        on_disk = self._guard.decide(holder.agent, self.verb, self.text, self.folder)
        return strictest([*map(holder.rules.decide, self.actions), on_disk])

    def tools(self, holder: Holder, typed: Names) -> dict[Hold, list[str]]:
        if self.verb != "run":
            return holder.ways(self.verb)
        return {"judged": tools} if (tools := sorted(holder.tools & {*typed})) else {}

    def through(self, holder: Holder, hold: Hold) -> Verdict:
        """Judge the action as it is done with tools of this kind."""
        reached = (holder.reaches(action, hold) for action in self.actions)
        if not all(reached):
            return "deny"
        return self.decision(holder).verdict if hold == "judged" else "allow"
