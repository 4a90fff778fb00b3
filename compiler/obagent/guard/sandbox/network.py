"""One agent's network under a rule on sites: a loopback of its own, the proxy, and listed ports."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from obagent.guard.sandbox import bubblewrap
from obagent.guard.sandbox.proxy import Proxy, connect, join
from obagent.guard.sandbox.serving import Server
from obagent.guard.sandbox.shell import Shell, Unavailable
from obagent.guard.sandbox.starting import python
from obagent.judge import refusals
from obagent.judge.decision import Decision, strictest
from obagent.judge.sites import Site

LOOPBACK = ("127.0.0.1", "::1")


class Network:
    def __init__(self, shell: Shell, bwrap: str, tell: Callable[[str], None]) -> None:
        self._shell = shell
        self.namespaces: list[int] = []
        named = (p for bound in shell.on("fetch") for p in bound.sites.patterns)
        local = {
            Site(p.host, p.port) for p in named if p.port and p.host in ("localhost", *LOOPBACK)
        }
        # Each port of this machine that is open, with the addresses that it may be reached at.
        self.forwarded: dict[int, set[str]] = {}
        for site in filter(self.is_open, local):
            hosts = LOOPBACK if site.host == "localhost" else [site.host]
            self.forwarded.setdefault(site.port, set()).update(hosts)
        *ports, door = self._listen(bwrap)
        self.port: int = door.getsockname()[1]
        self._servers = [Server(door, Proxy(self.judge, self.is_open, tell).serve)]
        self._servers += [Server(p, partial(self._forward, p.getsockname()[1])) for p in ports]

    def is_open(self, site: Site) -> bool:
        return not any(bound.sites.matches(site) for bound in self._shell.on("fetch"))

    def judge(self, site: Site) -> Decision:
        holding = (bound for bound in self._shell.on("fetch") if bound.sites.matches(site))
        decision = strictest(refusals.of(b, self._shell.agent, "fetch", str(site)) for b in holding)
        if self._shell.log:
            self._shell.log(site, decision)
        return decision

    def environment(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{self.port}"
        names = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url)
        names["no_proxy"] = "localhost,127.0.0.1,::1"
        # npm's look for a newer npm would be refused, and the model told so after `npm test`.
        node = {"NODE_USE_ENV_PROXY": "1", "npm_config_update_notifier": "false"}
        return names | {name.upper(): value for name, value in names.items()} | node

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for namespace in self.namespaces:
            os.close(namespace)

    def _forward(self, port: int, link: socket.socket) -> None:
        with connect(sorted(self.forwarded[port]), port) as outside:
            join(link, outside)

    def _listen(self, bwrap: str) -> list[socket.socket]:
        """Return sockets that listen where the commands are. The proxy's comes last."""
        if sys.platform != "linux":  # There is one loopback for all.
            return [socket.create_server((LOOPBACK[0], 0))]
        addresses = [f"{host}:{port}" for port in self.forwarded for host in LOOPBACK]
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                argv = [bwrap, *bubblewrap.ISOLATED]
                argv += "--cap-add CAP_NET_BIND_SERVICE --unshare-net --dev-bind / / --".split()
                argv += python("network", str(theirs.fileno()), *addresses, f"{LOOPBACK[0]}:0")
                quiet = subprocess.DEVNULL
                maker = subprocess.Popen(
                    argv,
                    pass_fds=[theirs.fileno()],
                    stdin=quiet,
                    stdout=quiet,
                    stderr=subprocess.PIPE,
                    cwd="/",
                )
            files = []
            while received := socket.recv_fds(ours, 1, 1)[1]:
                os.set_inheritable(received[0], False)
                files += received
        said = maker.communicate()[1]
        if maker.returncode or len(files) < 3:
            for file in files:
                os.close(file)
            raise Unavailable(bubblewrap.failure(os.fsdecode(said)))
        self.namespaces = files[:2]
        return [socket.socket(fileno=file) for file in files[2:]]
