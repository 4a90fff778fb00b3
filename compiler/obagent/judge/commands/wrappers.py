"""Programs that take options, and then a command to start."""

import re
from collections.abc import Iterator

from msgspec import Struct

from obagent.judge.commands.options import Arguments, spelled
from obagent.judge.commands.programs import GLOBAL_VALUED
from obagent.judge.commands.tree import ANY_WORDS, Word


class Started(Struct, frozen=True):
    """A command, or else text for a shell to read, or else a shell that reads its input."""

    words: list[Word] = []
    script: str | None = None
    placeholder: str = ""  # What `find` or `xargs` replaces in it.
    folder: Word | None = None


class Wrapper(Struct, frozen=True):
    valued: str = ""  # Options with a value, besides those below.
    operands: int = 0  # How many come before the command.
    script: str = ""  # Options whose value is a line.
    folder: str = ""
    idle: str = ""  # Options with which it starts nothing.
    shell: str = ""  # Options with which it starts a shell, if it has no command.
    joins: bool = False  # Its operands make a line.


_UV = Wrapper(
    "-pwifPC --python --with --with-editable --with-requirements --from --project --package"
    " --extra --group --only-group --no-group --env-file --index --index-url --config-file",
    folder="--directory",
)
_NPX = Wrapper("-pw --package --workspace --prefix", script="-c --call")
_CONDA = Wrapper("-np --name --prefix", folder="--cwd")
_SU = Wrapper("-sgGuw --shell --group --user", script="-c --command --session-command")
_WRAPPERS = {
    **dict.fromkeys("builtin busybox nohup setsid unbuffer chronic noglob".split(), Wrapper()),
    **dict.fromkeys(["uv run", "uv tool run", "uvx"], _UV),
    **dict.fromkeys(["npx", "bunx", "bun x", "npm exec", "npm x", "pnpx"], _NPX),
    **dict.fromkeys(["pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"], Wrapper("-p --package")),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], _CONDA),
    **{f"{tool} run": Wrapper() for tool in "poetry pipenv pdm hatch rye pixi pipx".split()},
    "bundle exec": Wrapper(),
    "caffeinate": Wrapper("-tw"),
    "chroot": Wrapper("--userspec --groups", operands=1),
    "chrt": Wrapper(operands=1, idle="-p"),
    "command": Wrapper(idle="-vV"),
    "cross-env": Wrapper(),
    "direnv exec": Wrapper(operands=1),
    "doas": Wrapper("-uC", shell="-s"),
    "env": Wrapper("-uaP --unset --argv0", script="-S --split-string", folder="-C --chdir"),
    "exec": Wrapper("-a"),
    "flock": Wrapper("-wE --timeout --wait", operands=1, script="-c --command"),
    "git bisect run": Wrapper(),
    "git submodule foreach": Wrapper(joins=True),
    "ionice": Wrapper("-cn --class --classdata", idle="-pPu"),
    "ltrace": Wrapper("-eopsu"),
    "nice": Wrapper("-n --adjustment"),
    "parallel": Wrapper("-jnNPaIS --jobs", joins=True),
    "runuser": _SU,
    "script": Wrapper(operands=1, script="-c --command"),
    "stdbuf": Wrapper("-ioe --input --output --error"),
    "strace": Wrapper("-abeEIoOpPsSuX"),
    "su": _SU,
    "sudo": Wrapper(
        "-CghpRrtTUu --user --group --host --prompt --role --type",
        folder="-D --chdir",
        idle="-l --list",
        shell="-si --shell --login",
    ),
    "taskset": Wrapper(operands=1, idle="-p"),
    "time": Wrapper("-fo --format --output"),
    "timeout": Wrapper("-ks --kill-after --signal", operands=1),
    "unshare": Wrapper("-SGRw"),
    "watch": Wrapper("-nq --interval", joins=True),
    "xargs": Wrapper("-adEIJLnPRsS --arg-file --delimiter --max-args --max-procs --max-chars"),
    "xvfb-run": Wrapper("-efnpsw"),
}
_FLAGS = spelled("--frozen --locked --no-sync --no-project --isolated --active --quiet --yes")
WRAPPERS = frozenset(name.split()[0] for name in _WRAPPERS)


def wrapped(program: str, words: list[Word]) -> Iterator[Started]:
    while program not in _WRAPPERS:
        words = Arguments(words, GLOBAL_VALUED.get(program, ()), leading=True).operands
        if not words or program.count(" ") > 1:
            return
        program, words = f"{program} {words[0].text}", words[1:]
    yield from _wrapped(program, _WRAPPERS[program], words)


def joined(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def _wrapped(program: str, wrapper: Wrapper, words: list[Word]) -> Iterator[Started]:
    valued = spelled(f"{wrapper.valued} {wrapper.script} {wrapper.folder}")
    given = Arguments(words, valued, leading=True)
    if given.has("--help", "--version", *spelled(wrapper.idle)):
        return
    command = given.operands[wrapper.operands :]
    if any(word.splits for word in words[: len(words) - len(command)]):
        yield Started([ANY_WORDS])
    if command and command[0].text in ("-", "--"):
        command = command[1:]
    late = wrapper is _SU or (command and command[0].text.startswith("-"))
    scripts = (Arguments(words, valued) if late else given).values(*spelled(wrapper.script))
    folder = next(iter(given.values(*spelled(wrapper.folder))), None)
    for script in scripts:
        more = command if program == "env" else []
        text = " ".join([script.text, *(word.typed for word in more)])
        yield Started(script=f"env {text}" if program == "env" else text, folder=folder)
    if scripts:
        return
    if not command or (wrapper is _SU and not given.has("-u")):
        if wrapper is _SU or program == "parallel" or given.has(*spelled(wrapper.shell)):
            yield Started()
    elif program == "xargs":
        replaced = [word.text for word in given.values("-I", "-J", "-i", "--replace")]
        replaced += ["{}"] if given.has("-i", "--replace") else []
        yield Started(command, None, replaced[0]) if replaced else Started([*command, ANY_WORDS])
    elif program == "parallel":
        yield Started(script=f'{joined(command).partition(" :::")[0]} "$@"', placeholder="{}")
    elif wrapper.joins:
        yield Started(script=joined(command))
        if given.has("-x", "--exec"):
            yield Started(command)
    else:
        yield Started(command, folder=folder)
        # An option that is not in the table may have taken that word for its value.
        last = words[: len(words) - len(given.operands)][-1:]
        if last and re.fullmatch("--[^=]+", last[0].text) and last[0].text not in _FLAGS:
            others = Arguments(given.operands[1:], valued, leading=True).operands
            if (others := others[wrapper.operands :]) and others[0].known:
                yield Started(others, folder=folder)
