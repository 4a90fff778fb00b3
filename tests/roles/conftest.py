from contextlib import chdir

import pytest

from support.roles import plan_with


@pytest.fixture(scope="module")
def shared_plan(tmp_path_factory):
    """`plan_with`, for a fixture that outlives a test's folder."""

    def make(body, *roles):
        with chdir(tmp_path_factory.mktemp("policy")):
            return plan_with(body, *roles)

    return make
