"""Sends a worker's heartbeats while the worker cannot.

A call into C, such as a regular expression's, can hold every thread of the interpreter for minutes. So the stand-in is
a process. It connects only when the worker has fallen silent, and speaks for it as long as the worker is alive.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from .server import Server

_SILENT_PERIODS = 3


class StandIn:
    def __init__(self, server: Server) -> None:
        self._server = server

    def __enter__(self) -> "StandIn":
        command = [sys.executable, "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._write([self._server.url, self._server.api_key, os.getpid()])
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def tell(self, session: str | None, heartbeat_seconds: float) -> None:
        """Says that the worker is sending its own heartbeats."""
        self._write([session, heartbeat_seconds])

    def _write(self, message: list[Any]) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())


def _stand_by() -> None:
    # A process manager signals every process of a service, and the worker may have steps to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    url, api_key, worker = json.loads(sys.stdin.readline())
    news: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            news.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    session, period = None, 1.0
    while True:
        try:
            session, period = json.loads(news.get(timeout=_SILENT_PERIODS * period))
        except Empty:
            while session and news.empty():
                # Any failure is followed by another try.
                with suppress(Exception):
                    _speak(Server(url, api_key), worker, session, period, news)
                time.sleep(period)


def _speak(server: Server, worker: int, session: str, period: float, news: SimpleQueue[str]) -> None:
    from websockets.sync.client import connect

    if not _is_running(worker):
        return
    with connect(**server.options()) as socket:
        while news.empty() and _is_running(worker):
            socket.send(json.dumps({"type": "heartbeat", "session": session}))
            time.sleep(period)


def _is_running(worker: int) -> bool:
    """A process that a handler has forked can keep the pipe open after the worker has died."""
    if os.name == "posix" and os.getppid() != worker:
        os._exit(0)
    try:
        state = Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return True
    return state != "T"


if __name__ == "__main__":
    _stand_by()
