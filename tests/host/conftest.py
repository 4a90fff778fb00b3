import pytest

from support.dsh import NOWHERE


@pytest.fixture(autouse=True)
def home(folder, monkeypatch, tmp_path_factory):
    """The DSH home that commands take. It doesn't exist yet, and lies outside the test's folder."""
    path = tmp_path_factory.mktemp("dsh").resolve() / "home"
    monkeypatch.setenv("DSH_HOME", str(path))
    monkeypatch.setenv("DEEPSEEK_BASE_URL", NOWHERE)
    monkeypatch.setenv("DSH_TELEMETRY_DISABLED", "1")
    return path
