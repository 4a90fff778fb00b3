"""What some tests need from the machine: programs, files, and a way to the package index."""

import os
import shutil
from functools import cache

import pytest

# Read when tests are collected, before each gets a scratch home and a dead proxy.
_CALLERS = dict(os.environ)
_PIP_READS = (
    *("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_DIRS", "XDG_CONFIG_HOME"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)


def missing(what, how):
    """Skip the test, or fail it under OBAGENT_TEST_STRICT=1, so that CI can't pass without it."""
    message = f"this test needs {what}: {how}"
    if _CALLERS.get("OBAGENT_TEST_STRICT") == "1":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def program(*names, how):
    """Return the path of the first of these programs that is on PATH."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0], how)


def with_pip_settings():
    """Return this test's environment, with the caller's own way to the package index put back."""
    kept = {name: value for name, value in os.environ.items() if name not in _PIP_READS}
    restored = {name: _CALLERS[name] for name in _PIP_READS if name in _CALLERS}
    return kept | restored | {"GIT_CONFIG_GLOBAL": os.devnull}


@cache
def path_without_hosts():
    """A folder that has git or Node.js too must stay."""

    def has(folder, *names):
        return any(shutil.which(name, path=folder) for name in names)

    folders = _CALLERS["PATH"].split(os.pathsep)
    return os.pathsep.join(
        f for f in folders if not has(f, "claude", "opencode") or has(f, "git", "node")
    )


def callers_program(name):
    """Return a host's program. Only the tests that ask for it have it on their PATH."""
    how = "run .ci/run, or put the version that it names on PATH"
    return shutil.which(name, path=_CALLERS["PATH"]) or missing(name, how)
