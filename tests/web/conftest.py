import pytest

from support.browser import browser
from support.hub import hub
from support.web import conversation, open_page

__all__ = ["browser", "hub"]


@pytest.fixture(scope="module")
def shared(browser, dsh):
    with open_page(browser, conversation(dsh)) as opened:
        yield opened


@pytest.fixture
def page(shared):
    """Another conversation, in the one page that a module has open on its `dsh`."""
    return shared.move_on()
