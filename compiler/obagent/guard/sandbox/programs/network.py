"""Started in a new network namespace, it hands that to the judge with sockets that listen in it.

The arguments are the channel to the judge, then HOST:PORT for each socket.
"""

import os
import socket
import sys


def main() -> None:
    channel, *addresses = sys.argv[1:]
    judge = socket.socket(fileno=int(channel))
    for kind in ("user", "net"):
        socket.send_fds(judge, [b"!"], [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY)])
    listeners = []
    for address in addresses:
        host, _, port = address.rpartition(":")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listeners.append(socket.create_server((host, int(port)), family=family))
        except OSError:
            if family == socket.AF_INET:
                raise
            continue  # This machine has no IPv6.
        socket.send_fds(judge, [b"!"], [listeners[-1].fileno()])
