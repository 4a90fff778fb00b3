"""What the plugin inside OpenCode can ask. It only carries out the answers."""

import os
from typing import Any

from msgspec.structs import replace

from obagent.guard import process
from obagent.guard.calls import Call
from obagent.guard.guard import Guard
from obagent.guard.opencode import messages, searches, shell
from obagent.guard.opencode.instance import Instance, Json, Place, Session, instance_of, offer_of
from obagent.guard.opencode.settings import Agents, Settings
from obagent.guard.requests import Request
from obagent.judge.decision import ALLOW, Decision
from obagent.plan.model import Limits
from obagent.plan.names import MAIN
from obagent.plan.record import Names


class Start(Request, frozen=True, tag="start"):
    """The changes to the settings, and the place, which is null if no plan governs the folder."""

    folder: str
    settings: Settings

    def answer(self, guard: Guard) -> object:
        settings, changes = self.settings, self.settings.unlocked()
        if (setting := guard.setting(self.folder)) is None:
            return {"place": None, "changes": changes}
        settings = replace(settings, agent=settings.agent | changes["agent"])
        agents = Agents(settings, offer_of(guard, setting))
        place = Place(
            setting,
            self.folder,
            shell=settings.own_shell(),
            servers=(*settings.mcp,),
            subagents=(*(agents.names[id] for id in agents.offer.subagents),),
            entries=(*agents.entries.items(),),
        )
        instance = instance_of(guard, place)
        changes["agent"] |= agents.definitions(instance.variables())
        changes |= {"command": agents.commands(), **shell.settings(instance)}
        return {"place": place, "changes": changes}


class InSession(Request, frozen=True, kw_only=True):
    place: Place
    session: Session

    def answer(self, guard: Guard) -> object:
        return self.answer_in(instance_of(guard, self.place))

    def answer_in(self, instance: Instance) -> object:
        raise NotImplementedError

    def closed(self, instance: Instance) -> searches.Closed:
        files = instance.guard.files(instance.caller(self.session))
        return lambda paths: files.closed(paths, self.place.folder)


class Message(InSession, frozen=True, kw_only=True, tag="message"):
    """How an agent is to work on a message, or why it must `stop`."""

    model: Json
    parts: list[Json]
    inherited: Json | None = None  # The model of a child's parent.
    served: dict[str, Names] = {}  # For a child: OpenCode's models, each with its variants.

    def answer_in(self, instance: Instance) -> object:
        offer, agent = instance.offer, instance.agent_of(self.session)
        entry = offer.written.entries.get(agent)
        child, model = entry and entry.child, self.model
        if child or (instance.guard.ticket and messages.route_of(model) == messages.STAND_IN):
            model = self.inherited or model
        chosen = messages.model_for(child, model, self.served) if child else model
        route = messages.route_of(chosen or model)
        return {
            "stop": self._why_stop(instance, agent, chosen and route),
            "model": chosen or model,
            "parts": [*messages.without_closed(instance, self.session, self.parts)],
            "tools": instance.shown(agent),
            "draft": child and offer.prompt(agent, instance.variables()),
            "prompt": offer.prompt(agent, instance.variables(route)),
            "limits": (child and child.limits) or Limits(),
        }

    def _why_stop(self, instance: Instance, agent: str, route: object) -> str:
        offer, name = instance.offer, self.session.agent
        if agent == MAIN and name in instance.place.subagents:
            return f"`{name}` runs only as a subagent. Delegate to it."
        if agent != MAIN and (start := offer.start(agent)).verdict == "deny":
            return start.reason
        if not isinstance(route, str):
            return f"`{agent}` is unavailable: this OpenCode has none of the entry's models."
        return offer.allows_model(agent, route).reason


class Before(InSession, frozen=True, kw_only=True, tag="before"):
    """A call must not run if the decision has a reason. Else OpenCode's own rules decide."""

    tool: str
    arguments: Json
    resumed: Session | None = None  # The one that `task_id` names.

    def answer_in(self, instance: Instance) -> object:
        call = self._call(instance)
        decision = instance.guard.decide(call) if call else ALLOW
        if decision.verdict == "allow" and self.tool == "read":
            path = os.path.join(self.place.folder, str(self.arguments.get("filePath")))
            if searches.would_suggest_closed(path, self.closed(instance)):
                return Decision("allow", (), f"there is no file {path}")
        return decision

    def afterwards(self, guard: Guard, answer: Any) -> None:
        if call := self._call(instance_of(guard, self.place)):
            guard.log(call, answer)

    def _call(self, instance: Instance) -> Call | None:
        if self.tool != "invalid":
            return instance.call(self.session, self.tool, self.arguments, self.resumed)
        # OpenCode makes this of a call to a hidden tool, or of one that is no JSON.
        tool = str(self.arguments.get("tool"))
        is_closed = instance.whole(instance.agent_of(self.session), tool).verdict == "deny"
        return instance.call(self.session, tool, {}, None) if is_closed else None


class After(InSession, frozen=True, kw_only=True, tag="after"):
    """A tool's output, as the agent may see it."""

    tool: str
    arguments: Json
    output: str
    is_cut: bool = False
    loaded: list[str] = []

    def answer_in(self, instance: Instance) -> object:
        closed, folder = self.closed(instance), self.place.folder
        if self.tool == "read":
            return searches.read(self.output, self.loaded, closed)
        if self.tool == "bash":
            cwd = os.path.join(folder, self.arguments.get("workdir") or "")
            notes = instance.guard.shells.notes(self.session.id, self.output, cwd)
            return f"{self.output}\n{notes}" if notes else self.output
        return searches.found(self.tool, self.arguments, self.output, self.is_cut, folder, closed)


class Shell(InSession, frozen=True, kw_only=True, tag="shell"):
    """The variables with which the next command starts in its agent's sandbox."""

    def answer_in(self, instance: Instance) -> object:
        return shell.variables(instance, self.session)


class Done(InSession, frozen=True, kw_only=True, tag="done"):
    """A child has answered. Its sandbox goes, unless it may get more work."""

    def answer_in(self, instance: Instance) -> object:
        if not instance.offer.resumes(instance.agent_of(self.session)):
            instance.guard.shells.forget(self.session.id)
        return None


def main(runtime: str, folder: str) -> None:
    process.main(runtime, folder, Start | Message | Before | After | Shell | Done)
