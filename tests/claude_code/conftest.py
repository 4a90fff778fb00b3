import pytest

from support.rigs.claude_code import ClaudeCodeRig


@pytest.fixture(scope="module")
def rig(request, tmp_path_factory):
    with ClaudeCodeRig(tmp_path_factory.mktemp("rig"), request.module.FILES) as rig:
        yield rig
