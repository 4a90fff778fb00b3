"""Judges the tool calls of any host: from its table, to real paths, to the judge."""

from functools import lru_cache

from obagent.guard.calls import Call, Caller, Operand, operands
from obagent.guard.files import Files
from obagent.guard.installed import Setting
from obagent.guard.links import Unclear, real
from obagent.guard.plans import Plans
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.plan.host import Host


class Guard:
    def __init__(self, host: Host, state: str, home: str) -> None:
        """`state` is the install's folder, and `home` the host's own."""
        self.host = host
        self.home = real(home)
        self.plans = Plans(state)
        self.files = lru_cache(256)(self._files)

    def setting(self, folder: str) -> Setting | None:
        """Admit a session that starts in `folder`. Raise `Unusable` if its plan is damaged."""
        if setting := self.plans.index().setting_of(folder):
            self.plans.read(setting)
        return setting

    def judge(self, call: Call) -> Decision:
        whole = call.whole or ALLOW
        spec = self.host.arguments.get(call.tool)
        if whole.verdict == "deny" or spec is None:
            return whole
        try:
            return strictest(
                [whole, *(self._judge(call, o) for o in operands(spec, call.arguments))]
            )
        except Unclear as error:
            return Decision("deny", (), str(error))

    def _judge(self, call: Call, operand: Operand) -> Decision:
        files = self.files(call.caller)
        if operand.use == "write":
            return files.write(operand.text, call.cwd)
        if operand.use in ("read", "search"):
            return files.read(operand.text, call.cwd, call.saved)
        return ALLOW

    def _files(self, caller: Caller) -> Files:
        return Files(self.host, self.home, self.plans.state, self.plans.of(caller.setting), caller)
