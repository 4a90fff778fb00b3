"""Site patterns that would not do what their writer meant, each with the right spelling."""

import re

from obagent.diagnostics.wording import listed, visible
from obagent.judge.sites.sets import parsed
from obagent.judge.sites.site import MAX_HOST, canonical_host

MAX_LENGTH = 1024
_FORMS = "write `example.com`, `*.example.com`, an IP address or `*`, with a `:port` if need be"


def mistake(pattern: str, *, opening: bool) -> tuple[str, str] | None:
    """Say what is wrong, and what to do."""
    if len(pattern) > MAX_LENGTH:
        return f"a host's name has at most {MAX_HOST} characters", _FORMS
    if parsed(pattern):
        return None
    shown = visible(pattern)
    if not pattern.strip():
        return "this pattern is empty", "remove it, or write `*` for every site"
    if pattern != pattern.strip():
        return "this pattern starts or ends with a space", _write(pattern.strip())
    if pattern[0] == "!":
        help = f"list `{shown[1:]}` under the gate's `except`"
        if opening:
            help = f"leave it out, and close `{shown[1:]}` with a gate of its own"
        return "`!` does not negate a pattern here", help
    if re.fullmatch(r"[0-9.]+/[0-9]+|[0-9a-fA-F]*:[0-9a-fA-F:]*:[0-9a-fA-F]*/[0-9]+", pattern):
        return f"`{shown}` is a range of addresses", "list each, or close `*` and list exceptions"
    if re.search("[/?#@]", pattern):
        return _in_url(pattern)
    if pattern.startswith("domain:"):
        return "a site needs no `domain:`", _write(pattern.removeprefix("domain:"))
    if len(several := re.split(r"[,\s]+", pattern)) > 1 and all(map(parsed, several)):
        return "this looks like several patterns in one", f"list each one: {listed(several)}"
    host, colon, port = pattern.rpartition(":")
    if colon and parsed(f"{host}:1"):
        return "a port is a number from 1 to 65535", f"{_write(host)} for every port"
    return _in_host(host, f":{port}") if colon else _in_host(pattern, "")


def _in_url(url: str) -> tuple[str, str]:
    site, rest = re.findall(r"(?s)^(?:[^/]*//)?(?:[^/?#]*@)?([^/?#]*)(.*)", url)[0]
    if rest.strip("/"):
        return "a site has no path, since a redirect would get round it", _write(site)
    return "a site is a host, not a URL", _write(site)


def _in_host(host: str, port: str) -> tuple[str, str]:
    shown = visible(host + port)
    if "*" in host or host.startswith("."):
        message = "a wildcard stands for every subdomain, as `*.` at the start, or for every site"
        tail = host.rpartition("*")[2]
        name = tail.lstrip(".") if host.lstrip("*") == tail else tail.partition(".")[2]
        if not parsed(f"*.{name}{port}"):
            return message, _FORMS
        return message, f"write `*.{name}{port}`, and `{name}{port}` for that host itself"
    if not host.isascii() and canonical_host(re.sub(r"[^\0-\x7f]", "x", host)):
        return f"programs disagree on which host `{shown}` is", "write its `xn--` form, in ASCII"
    return f"`{shown}` is no host name or address", _FORMS


def _write(better: str) -> str:
    return f"write `{better}`" if parsed(better) else _FORMS
