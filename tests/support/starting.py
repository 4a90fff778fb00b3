"""Fixtures that start DSH and stop it again."""

from contextlib import ExitStack

import pytest

from support.dsh import Dsh


def starter(tmp_path_factory):
    with ExitStack() as stack:

        def start(plan=None, **options):
            # A space and Chinese in every path, as people have them.
            return stack.enter_context(
                Dsh(tmp_path_factory.mktemp("dsh") / "我的 项目", plan, **options)
            )

        yield start


@pytest.fixture
def start(tmp_path_factory):
    """Start DSH under a policy's body, or with no plugin, until the test ends."""
    yield from starter(tmp_path_factory)


@pytest.fixture(scope="module")
def start_shared(tmp_path_factory):
    """The same, until the module ends."""
    yield from starter(tmp_path_factory)


@pytest.fixture(scope="module")
def bare(start_shared):
    """The control: DSH with no plan."""
    return start_shared()
