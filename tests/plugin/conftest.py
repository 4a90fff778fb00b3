from support.starting import bare, start, start_shared

__all__ = ["bare", "start", "start_shared"]
