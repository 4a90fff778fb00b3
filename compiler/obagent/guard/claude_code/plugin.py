"""What the plugin inside Claude Code can ask. An `agent` is a type, or null for the main agent."""

from typing import Any

from obagent.guard.audit.record import Outcome
from obagent.guard.claude_code.searches import without_closed
from obagent.guard.claude_code.session import NEED_PLUGIN, OURS, SHELLS, Session, Use
from obagent.judge.decision import Decision
from obagent.plan.model import Child, Gate, Limits, Rule
from obagent.plan.names import HOST_CHILDREN, MAIN
from obagent.plan.record import Record

MOST_CONTEXT = 9_500  # Of a hook's longer text, the model gets the start and a file's name.


class Request(Record, frozen=True, tag_field="type"):
    def answer(self, session: Session) -> object:
        raise NotImplementedError


class Start(Request, frozen=True, tag="start"):
    """All that the plugin needs to set a session up."""

    model: str

    def answer(self, session: Session) -> object:
        offer = session.offer
        prompt = offer.prompt(MAIN, session.variables())
        confines = any(map(session.is_confined, (MAIN, HOST_CHILDREN, *offer.subagents)))
        gates: list[Gate | Rule] = [*offer.plan.deny.values(), *offer.plan.rules.values()]
        return {
            "state": session.guard.plans.state,
            "longPrompt": prompt if len(prompt) > MOST_CONTEXT else None,
            "entries": [id for id, entry in offer.written.entries.items() if entry.child],
            "subagents": {
                f"{OURS}{id}": self._subagent(session, id, child)
                for id, child in offer.subagents.items()
            },
            "ownChildren": offer.start(HOST_CHILDREN).verdict != "deny",
            "prefix": session.asker.prefix if confines else None,
            "watched": NEED_PLUGIN + SHELLS * confines,
            "asks": any(gate.action == "ask" for gate in gates),
        }

    def _subagent(self, session: Session, id: str, child: Child) -> dict[str, object]:
        offer, model, limits = session.offer, child.model, child.limits or Limits()
        variables = session.variables(model.model if model else self.model)
        named = [tool for tool, names in offer.host.aliases.items() if names]
        named += (tool for tool in child.tools if tool.startswith("mcp__"))
        definition = {
            "name": id,
            "description": offer.when(id, variables),
            "prompt": offer.prompt(id, variables),
            "tools": offer.tools(id, named),
            "model": model.model if model else "inherit",
            "effort": model and model.reasoning_effort,
            "maxTurns": limits.max_turns,
        }
        return {
            "definition": {key: value for key, value in definition.items() if value is not None},
            "limits": limits,
        }


class Tools(Request, frozen=True, tag="tools"):
    """Those of the tools that the agent is shown."""

    agent: str | None
    tools: list[str]

    def answer(self, session: Session) -> object:
        return session.offer.tools(session.agent_of(self.agent), self.tools)


class Model(Request, frozen=True, tag="model"):
    agent: str | None
    model: str

    def answer(self, session: Session) -> Decision:
        return session.allows_model(session.agent_of(self.agent), self.model)


class Judge(Request, frozen=True, tag="judge"):
    """Calls for which Claude Code runs no hook."""

    uses: list[Use]

    def answer(self, session: Session) -> list[Decision]:
        return [session.guard.judge(session.call_of(use, from_plugin=True)) for use in self.uses]


class Ended(Request, frozen=True, tag="ended"):
    """How a call ended that the hook asked about."""

    id: str
    outcome: Outcome

    def answer(self, session: Session) -> None:
        session.guard.audit.ended(self.id, self.outcome)


class Found(Request, frozen=True, tag="found"):
    """The result of a search, less what the agent may not read."""

    use: Use
    result: dict[str, Any]

    def answer(self, session: Session) -> object:
        call = session.call_of(self.use, from_plugin=True)
        files, approved = session.guard.files(call.caller), session.guard.decide(call).rules
        return without_closed(
            self.use, self.result, lambda paths: files.closed(paths, call.cwd, approved)
        )


class Notes(Request, frozen=True, tag="notes"):
    """What to tell the model after a confined command."""

    use: Use
    output: str

    def answer(self, session: Session) -> str:
        use = self.use
        return session.guard.shells.notes(use.agent_id or use.session_id, self.output, use.cwd)


class Reported(Request, frozen=True, tag="reported"):
    """A child has ended its work. Unless it can resume, its sandbox goes."""

    agent: str
    child: str

    def answer(self, session: Session) -> None:
        if not session.offer.resumes(session.agent_of(self.agent)):
            session.guard.shells.forget(self.child)


AnyRequest = Start | Tools | Model | Judge | Ended | Found | Notes | Reported
