"""Tells that a file or a folder's list of names is as it was, without reading it."""

import os
import time

Stamp = object


def stamp(path: str) -> Stamp:
    """Equal stamps mean no change. Nobody can set `ctime`, but it moves in ticks."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    changed = found.st_ctime_ns
    tick = 30_000_000 if changed % 1_000_000 else 2_000_000_000
    return (found.st_ino, changed) if time.time_ns() - changed > tick else object()
