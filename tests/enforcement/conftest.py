"""One suite for every host. To add one, write its rig and name it here."""

import pytest

from support.rigs.claude_code import ClaudeCodeRig
from support.rigs.dsh import DshRig
from support.rigs.opencode import OpenCodeRig

RIGS = [DshRig, ClaudeCodeRig, OpenCodeRig]


@pytest.fixture(scope="module", params=RIGS, ids=lambda rig: rig.name)
def rig(request, tmp_path_factory):
    """The module's host, in a project that holds the module's `FILES`."""
    with request.param(tmp_path_factory.mktemp("rig"), request.module.FILES) as rig:
        yield rig
