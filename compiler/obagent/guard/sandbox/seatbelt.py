"""A layout as a profile for `sandbox-exec`, on macOS. This has never been run on a Mac."""

from collections.abc import Iterable, Iterator

from obagent.guard.sandbox.layout import Layout
from obagent.guard.sandbox.shell import HIDDEN, TMP, WRITE

PROGRAM = "/usr/bin/sandbox-exec"
# Other services could open a file or a site for the command, or start a program outside.
_SERVICES = (
    "com.apple.SecurityServer",
    "com.apple.bsd.dirhelper",
    "com.apple.logd",
    "com.apple.system.logger",
    "com.apple.system.notification_center",
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
)


def arguments(layout: Layout, folder: str, ports: Iterable[int] | None) -> list[str]:
    """`ports` are those of this machine that it may reach. With none given, it may reach all."""
    return [PROGRAM, "-p", "\n".join(_profile(layout, folder, ports)), "--"]


def _profile(layout: Layout, folder: str, ports: Iterable[int] | None) -> Iterator[str]:
    """The last line that matches wins."""
    yield "(version 1) (allow default) (deny appleevent-send lsopen job-creation mach-lookup)"
    yield from (f"(allow mach-lookup (global-name {_text(name)}))" for name in _SERVICES)
    yield "(deny signal) (allow signal (target same-sandbox))"
    mounts = {path: access for path, access in layout.mounts.items() if path != TMP}
    mounts[f"{folder}/tmp"] = WRITE
    for path, access in sorted(mounts.items()):
        place = f"(subpath {_text(path)})"
        yield f"({'deny' if access == HIDDEN else 'allow'} file-read-data {place})"
        yield f"({'allow' if access == WRITE else 'deny'} file-write* file-link {place})"
    yield '(allow file-write* (literal "/dev/null") (regex #"^/dev/(fd/|tty|ptmx)"))'
    for path in sorted({*layout.pinned, *layout.links, *mounts}):
        yield f"(deny file-write-unlink (literal {_text(path)}))"
    yield "(deny network-outbound)"
    if ports is None:
        yield '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))'
        yield '(allow mach-lookup (global-name "com.apple.trustd.agent"))'
    else:
        yield '(deny network-inbound) (allow network-inbound (local ip "localhost:*"))'
        yield from (f'(allow network-outbound (remote ip "localhost:{port}"))' for port in ports)


def _text(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
