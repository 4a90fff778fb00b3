import pytest

from support.rigs.opencode import OpenCodeRig


@pytest.fixture(scope="module")
def rig(request, tmp_path_factory):
    with OpenCodeRig(tmp_path_factory.mktemp("rig"), request.module.FILES) as rig:
        yield rig
