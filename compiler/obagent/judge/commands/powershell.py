"""PowerShell has no parser here. Lines of plain words are read, and anything else is unknown."""

import re

from obagent.judge.commands.tree import Budget, Command, Redirect, Script, Word

_TOKEN = re.compile(
    r"""(?P<joint>&&|\|\||[;|\r\n])
    |[1-6*]?>&[12]
    |(?P<redirect>[1-6*]?>>?)
    |(?:'(?P<single>[^'‘-‛]*)'|"(?P<double>[^"$`“-„]*)"|(?P<bare>[\w./\\:=+*?~-]++|\$null))
     (?=[ \t;|>\r\n]|&&|\Z)
    |[ \t]+
    |(?P<other>[\w./\\:=+*?~-]+|.)""",
    re.X | re.S,
)
# Commands and their aliases, by the program that does the same with its operands.
_ALIKE = {
    name: program
    for program, names in {
        "cat": "get-content gc type",
        "cd": "set-location sl chdir",
        "cp": "copy-item copy cpi",
        "curl": "invoke-webrequest iwr invoke-restmethod irm",
        "grep": "select-string sls",
        "mv": "move-item move mi rename-item ren rni",
        "rm": "remove-item del erase rd ri",
        "tee": "set-content add-content ac clear-content clc out-file tee-object new-item ni",
    }.items()
    for name in names.split()
}
_INDIRECT = frozenset(
    ". invoke-expression iex invoke-command icm start-process start saps start-job sajb cmd wsl"
    " set-alias sal new-alias nal foreach-object foreach return throw exit".split()
)
_SWITCHES = {"recurse": "-r", "force": "-f"}


def read(text: str, budget: Budget) -> tuple[Script, bool]:
    """Return the commands, and whether that is all there is to the line."""
    script, plain, operator = [Command("simple")], True, ""
    for token in _TOKEN.finditer(text):
        budget.spend(1)
        kind, command = token.lastgroup, script[-1]
        if kind in ("joint", "other"):
            plain &= kind == "joint"
            command.then = token[0] if token[0] in ("&&", "||", "|") else ";"
            script.append(Command("simple"))
        elif kind == "redirect":
            operator = ">"
        elif kind:
            value = "/dev/null" if token[0] == "$null" else token[kind].replace("\\", "/")
            word = Word(value, value, token[0], token.start())
            if operator:
                command.redirects.append(Redirect("", operator, word))
            else:
                command.words.append(word)
            operator = ""
    for command in script:
        name = command.words[0].text.lower().removesuffix(".exe") if command.words else ""
        plain &= name not in _INDIRECT
        if program := _ALIKE.get(name, name if name in _ALIKE.values() else ""):
            command.alias = [Word.literal(program), *filter(None, map(_posix, command.words[1:]))]
    return script, plain


def _posix(word: Word) -> Word | None:
    """A parameter's name is dropped, so that its value counts as an operand."""
    if not word.text.startswith("-"):
        return word
    name, _, value = word.text[1:].partition(":")
    switch = next((_SWITCHES[s] for s in _SWITCHES if name and s.startswith(name.lower())), "")
    return Word.literal(switch or value) if switch or value else None
