import pytest

from obagent.hosts.dsh.adapter import ADAPTER


@pytest.fixture(autouse=True)
def home(folder, monkeypatch, tmp_path_factory):
    """DSH's home. Installing in it needs no DSH."""
    path = tmp_path_factory.mktemp("dsh").resolve() / "home"
    monkeypatch.setenv("DSH_HOME", str(path))
    monkeypatch.setattr(ADAPTER, "find_program", lambda _: None)
    return path
