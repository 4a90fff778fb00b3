from support.hub import hub

__all__ = ["hub"]
