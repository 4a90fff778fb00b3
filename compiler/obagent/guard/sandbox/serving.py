"""Answers a socket's connections beside the judge's other work."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import BoundedSemaphore, Thread

MAX_CONNECTIONS = 200  # To one socket. Further ones wait, so no command can use up our files.


class Server:
    def __init__(self, listener: socket.socket, answer: Callable[[socket.socket], None]) -> None:
        self._listener, self._answer = listener, answer
        self._room = BoundedSemaphore(MAX_CONNECTIONS)
        self._closed = False
        Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake the thread.
        self._listener.close()

    def _accept(self) -> None:
        while not self._closed:
            self._room.acquire()
            try:
                link, _ = self._listener.accept()
            except OSError:
                self._room.release()
                time.sleep(0.05)
            else:
                Thread(target=self._attend, args=(link,), daemon=True).start()

    def _attend(self, link: socket.socket) -> None:
        try:
            with link, suppress(OSError):  # The other end has gone.
                self._answer(link)
        finally:
            self._room.release()
