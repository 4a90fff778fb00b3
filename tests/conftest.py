import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

pytest.register_assert_rewrite("support")

from support.tools import path_without_hosts  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
# Hypothesis also draws from the constants of whatever is imported, which differs from run to run.
providers._get_local_constants = lambda: providers._local_constants

# `make test-quick` leaves out a test that is marked `slow`, lies in one of these folders, takes one
# of these fixtures, or whose module imports one of these helpers.
SLOW_FOLDERS = (
    "authoring claude_code enforcement guard host opencode plugin roles sandbox web".split()
)
SLOW_FIXTURES = {"browser", "data", "release", "start", "start_shared"}
SLOW_HELPERS = {"Dsh", "with_pip_settings"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: starts a host, a browser or pip, or takes long")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        needs = SLOW_FIXTURES & {*item.fixturenames} or SLOW_HELPERS & vars(item.module).keys()
        if needs or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty folder, with a home of its own and no way off the machine."""
    home = tmp_path_factory.mktemp("home")
    for name in [*os.environ]:
        if name.startswith(
            ("XDG_", "CLAUDE", "ANTHROPIC_", "OPENCODE", "DSH_", "DEEPSEEK_", "GIT_", "GITHUB_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", path_without_hosts())
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")  # Nothing listens there.
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "localhost,127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="session")
def data():
    """Other people's agent files and roles, which are not part of this repository."""
    if "OBAGENT_TEST_DATA" not in os.environ:
        pytest.skip("set OBAGENT_TEST_DATA to a folder with agent-files/ and rolehub/")
    return Path(os.environ["OBAGENT_TEST_DATA"])
