"""The `obagent` program: sets up a short-lived process, and runs one command in it."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress


def run() -> None:
    # Policies, plans and git name files in UTF-8, whatever the locale. Only a start can set that.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A command is short and makes almost no cycles: collecting them would only cost time.
    gc.disable()
    streams = [each for each in (sys.stdout, sys.stderr) if isinstance(each, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    ending: BaseException | None = None

    @atexit.register  # The first to be registered runs after every other clean-up.
    def leave_without_freeing_each_object() -> None:
        if isinstance(ending, SystemExit) and isinstance(ending.code, int):
            with suppress(OSError):  # Then Python's own exit reports it.
                for stream in streams:
                    stream.flush()
                os._exit(ending.code)

    from obagent.cli import main

    try:
        main(prog_name="obagent")
    except SystemExit as raised:
        ending = raised
        raise


if __name__ == "__main__":
    run()
