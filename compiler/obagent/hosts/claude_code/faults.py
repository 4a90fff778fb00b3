"""Settings that keep Claude Code from enforcing a plan."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_IXOTH
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Refusal
from obagent.guard.claude_code.client import MANAGED, user_home
from obagent.guard.claude_code.session import NESTED
from obagent.hosts.adapter import Plans
from obagent.hosts.claude_code.wiring import PLUGINS
from obagent.judge.rules import Rules
from obagent.plan.model import Plan
from obagent.plan.names import MAIN
from obagent.source import jsonc
from obagent.source.node import KeyPath, Node
from obagent.source.reader import read_source

_HOOKS_OFF = ("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE")  # `--safe-mode` and `--bare`.
_OFF = (None, False, "", "0", "false")


def switched_off(plans: Plans, *, managed: bool) -> Iterator[Diagnostic]:
    """Look at the administrator's settings, the user's, and those of each governed folder."""
    administrators = _administrators()
    folders = dict.fromkeys(folder or Path.cwd() for folder in plans)
    users = [own := Path(user_home(), "settings.json")]
    users += [f / ".claude" / n for f in folders for n in ("settings.json", "settings.local.json")]
    confines = any(map(_confines, plans.values()))
    for file in dict.fromkeys(administrators + users):
        try:
            root = jsonc.parse(read_source(file), strict=True)
        except Refusal as refused:  # Claude Code takes nothing from such a file.
            if file in users and file != own and file.is_file() and file.stat().st_size:
                yield from map(_ignored, refused.diagnostics)
            continue
        yield from _switches(root, file in administrators, managed)
        if confines and (node := _set(root, "sandbox", "enabled")):
            message = f"{NESTED}, so an agent that a rule on files or sites binds has no shell"
            help = "switch this off, or give those gates `sandbox: false`"
            yield _fault(node, message, help, error=False)
    for name in () if managed else _HOOKS_OFF:
        if os.environ.get(name) not in _OFF:
            message = f"`{name}` is set, with which Claude Code runs no hook"
            yield Diagnostic(code="not-enforced", message=message, help="unset it")


def _ignored(fault: Diagnostic) -> Diagnostic:
    """The plan holds without a project's settings, but the project's own rules don't."""
    message = f"Claude Code ignores this whole file, and the rules in it: {fault.message}"
    return replace(fault, message=message)


def _switches(root: Node, by_administrator: bool, managed: bool) -> Iterator[Diagnostic]:
    paths: list[KeyPath] = [("disableAllHooks",), *(("env", name) for name in _HOOKS_OFF)]
    paths += [("allowManagedHooksOnly",)] * (by_administrator and not managed)
    for switch in filter(None, (_set(root, *path) for path in paths)):
        if by_administrator or not managed:
            other = "install with `--managed`" if not managed else "ask whoever put it here"
            yield _fault(switch, "this switches obagent's hook off", f"remove it, or {other}")
        else:
            yield _plugin_off(switch, error=False)
    if (node := root.find("enabledPlugins", "obagent@inline")) and node.data is False:
        yield _plugin_off(node, error=not managed)
    if by_administrator and not managed and (node := root.find(*PLUGINS)):
        yield _plugin_off(node, error=False)


def _plugin_off(node: Node, *, error: bool) -> Diagnostic:
    message = "this keeps obagent's plugin from loading, so no subagent, skill or search can run"
    return _fault(node, message, "remove it", error=error)


def dropped(program: str, root: Node) -> Iterator[Diagnostic]:
    """One wrong value makes Claude Code drop a whole file in silence. Its doctor knows which."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # With `env`, the doctor could be sent to a server.
        env = root.find("env")
        text = root.source.text
        text = jsonc.with_text(text, ("env",), "{}") if env and isinstance(env.data, dict) else text
        Path(home, "settings.json").write_text(text, encoding="utf-8")
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "NO_COLOR": "1"}
        said = subprocess.run(
            [program, "doctor"],
            cwd=home,
            env={"PATH": os.environ.get("PATH", ""), "HOME": home, "CLAUDE_CONFIG_DIR": home}
            | quiet,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        ).stdout
    pattern = rf"^- .*{re.escape(Path(home).name)}/settings\.json(?: › (\S+))?: (.*)$"
    for keys, problem in re.findall(pattern, said, re.MULTILINE):
        node = root.nearest(*(int(key) if key.isdecimal() else key for key in keys.split(".")))
        partly = re.search("skipped|ignored", problem)
        what = "leaves this out" if partly else "drops this whole file, and obagent's hook with it"
        yield _fault(node, f"Claude Code {what}: {problem}", "correct it here", error=not partly)


def unshared(python: str) -> Iterator[Diagnostic]:
    """Every user's calls are judged on the Python that installed the judge."""
    real = Path(python).resolve()
    found = {place: place.stat() for place in (real, *real.parents)}
    if odd := next((p for p, s in found.items() if s.st_uid or not s.st_mode & S_IXOTH), None):
        message = f"the judge runs on `{real}`, but `{odd}` belongs to one user"
        help = "install obagent on a Python that every user can run and only root can change"
        yield Diagnostic(code="not-enforced", message=message, help=help, severity="warning")


def imposed(names: Iterable[str]) -> Node | None:
    """Return where the administrator's settings, which nothing outranks, set such a variable."""
    for file in _administrators():
        with suppress(Refusal):
            root = jsonc.parse(read_source(file), strict=True)
            if node := next(filter(None, (_set(root, "env", name) for name in names)), None):
                return node
    return None


def _administrators() -> list[Path]:
    parts = sorted(Path(MANAGED, "managed-settings.d").glob("*.json"))
    return [Path(MANAGED, "managed-settings.json"), *parts]


def _confines(plan: Plan) -> bool:
    return any(Rules(plan, agent).sandboxed for agent in (MAIN, *plan.entries))


def _set(root: Node, *path: str | int) -> Node | None:
    node = root.find(*path)
    return node if node and node.data not in _OFF else None


def _fault(node: Node, message: str, help: str, *, error: bool = True) -> Diagnostic:
    return Diagnostic(
        code="not-enforced",
        message=message,
        at=node.key_at,
        help=help,
        severity="error" if error else "warning",
    )
