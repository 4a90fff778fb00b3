"""How the sandbox's own programs are started."""

import os
import sys

FOLDER = os.path.dirname(os.path.realpath(__file__))
PYTHON = os.path.realpath(sys.executable)
# What runs outside the sandbox for each command, so no command may change it.
OWN_CODE = (FOLDER, PYTHON, os.path.dirname(os.path.realpath(os.__file__)))


def python(program: str, *arguments: str) -> list[str]:
    """No variable, current folder or installed package has a say in what it runs."""
    start = (
        f"import sys; sys.path.append(sys.argv.pop(1)); import programs.{program} as p; p.main()"
    )
    return [PYTHON, "-I", "-S", "-X", "utf8", "-c", start, FOLDER, *arguments]
