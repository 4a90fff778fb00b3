"""What is known of common programs' names and options."""

import re

from obagent.judge.commands.options import spelled

# Options before the subcommand that take the next word. All of git's are here; after another
# program's option that is not, the next word counts both as its value and as the subcommand.
GLOBAL_VALUED = {
    program: spelled(options)
    for program, options in {
        "aws": "--profile --region --output --endpoint-url",
        "cargo": "-CZ --config --color --manifest-path",
        "docker": "-cHl --context --host --config --log-level",
        "gh": "-R --repo",
        "git": "-Cc --git-dir --work-tree --namespace --config-env --super-prefix --attr-source",
        "helm": "-n --namespace --kube-context --kubeconfig",
        "kubectl": "-ns --namespace --context --cluster --kubeconfig --server --user",
        "make": "-Cf --directory --file",
        "npm": "-Cw --prefix --workspace --registry",
        "pnpm": "-CF --dir --filter",
        "poetry": "-CP --directory --project",
        "uv": "--directory --project --config-file --cache-dir",
        "yarn": "--cwd",
    }.items()
}

# Other spellings of the options that gates are mostly about, by program and subcommand.
_FORCE = {"--force": "-f"}
_RECURSIVE = {"--recursive": "-R"}
SYNONYMS = {
    "rm": {**_FORCE, "--recursive": "-r", "-R": "-r"},
    "chmod": _RECURSIVE,
    "chown": _RECURSIVE,
    "curl": {"--request": "-X", "--data": "-d", "--upload-file": "-T", "--insecure": "-k"},
    "git add": {**_FORCE, "--all": "-A"},
    "git branch": {**_FORCE, "--delete": "-d", "-D": "-d -f"},
    "git checkout": _FORCE,
    "git clean": _FORCE,
    "git commit": {"--no-verify": "-n", "--all": "-a", "--message": "-m"},
    "git push": {**_FORCE, "--delete": "-d"},
    "git switch": {**_FORCE, "--discard-changes": "-f"},
    "git tag": {**_FORCE, "--delete": "-d"},
    "npm": {"--global": "-g"},
}

# Here `-name` is one option, not four.
WHOLE_OPTIONS = frozenset("find go java gcc clang terraform tofu openssl ffmpeg xcodebuild".split())

_ENDING = re.compile(r"(?:(?<=^python)|(?<=^pip))[\d.]+(?:exe)?$|\.(?:exe|cmd|bat)$")


def base_name(program: str) -> str:
    """Some disks ignore case, and `python3.12` is `python`."""
    return _ENDING.sub("", program.rpartition("/")[2].lower())
