from support.browser import browser
from support.hub import hub

__all__ = ["browser", "hub"]
