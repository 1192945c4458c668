"""The worker's side of the protocol, over any transport."""

import asyncio
import json
import logging
import os
import socket
import time
from collections.abc import Callable
from typing import Any

from .errors import Fatal
from .load import Handler
from .step import Step
from .threads import Inbox, Threads
from .values import to_line

PROTOCOL = 1
# The server can begin on a batch of this size while the worker makes the next.
_BATCH_LINES = 32
_BATCH_LENGTH = 1024 * 1024

log = logging.getLogger("eddyflow")


class Worker:
    def __init__(self, handlers: dict[str, Handler], concurrency: int) -> None:
        self.session: str | None = None
        self.heartbeat_seconds = 1.0
        self.is_welcome = False
        self.on_welcome: Callable[[], None] = lambda: None
        self.stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._handlers = handlers
        self._concurrency = concurrency
        self._steps: dict[str, Step] = {}
        self._inbox = Inbox()
        self._threads = Threads()
        self._write: Callable[[str], None] = lambda _: None
        self._batch: list[str] = []
        self._batch_length = 0
        self._is_draining = False

    def connected(self, write: Callable[[str], None]) -> None:
        """Greets the server. `write` takes a frame."""
        now = time.monotonic()
        steps = self._steps.values()
        hello = {
            "type": "hello",
            "protocol": PROTOCOL,
            "name": f"{socket.gethostname()[:150]}:{os.getpid()}",
            "concurrency": self._concurrency,
            "handlers": {name: handler.declaration for name, handler in self._handlers.items()},
            "session": self.session,
            "running": {step.id: round((now - step.began) * 1000) for step in steps if not step.result},
            "finished": [step.id for step in steps if step.result],
            "draining": self._is_draining,
        }
        self._write = write
        write(to_line(hello))

    def disconnected(self) -> None:
        self.is_welcome = False
        self._batch, self._batch_length = [], 0
        if self._is_draining and not self._steps:
            self.stop()

    def receive(self, frame: str) -> None:
        for line in frame.split("\n"):
            if line.strip() and not self.stopped.done():
                self._take(json.loads(line))

    def drain(self) -> None:
        """Takes no more steps, and stops once the server has the results of those in hand."""
        self._is_draining = True
        self.send('{"type":"drain"}')
        if not self.is_welcome and not self._steps:
            self.stop()

    def stop(self, error: BaseException | None = None) -> None:
        self._abandon_all()
        if self.stopped.done():
            return
        if error:
            self.stopped.set_exception(error)
        else:
            self.stopped.set_result(None)

    def send(self, line: str) -> None:
        """Drops the line if there is no connection. Steps send again what must not be lost."""
        if not self.is_welcome:
            return
        if not self._batch:
            asyncio.get_running_loop().call_soon(self._flush)
        self._batch.append(line)
        self._batch_length += len(line)
        if len(self._batch) >= _BATCH_LINES or self._batch_length >= _BATCH_LENGTH:
            self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._write("\n".join(self._batch))
            self._batch, self._batch_length = [], 0

    def _take(self, message: dict[str, Any]) -> None:
        step = self._steps.get(message.get("id", ""))
        match message["type"]:
            case "start":
                step = Step(message, self._handlers[message["handler"]], self._inbox, self.send)
                self._steps[step.id] = step
                step.start(self._threads)
            case "ack" | "cancel" if step:
                self._steps.pop(step.id).abandon(message.get("reason", "cancelled"))
            case "interrupt" if step:
                step.interrupt("cancelled")
            case "saved" if step:
                step.saved(message["seq"], message.get("error"))
            case "welcome":
                self._welcome(message["session"], message["heartbeat_seconds"])
            case "refused":
                self.stop(Fatal(message["message"]))
            case "bye":
                self.stop()

    def _welcome(self, session: str, heartbeat_seconds: float) -> None:
        if session != self.session and self._steps:
            log.warning("The server had given this worker up for lost. Steps aborted: %d.", len(self._steps))
            self._abandon_all()
        self.session, self.heartbeat_seconds, self.is_welcome = session, heartbeat_seconds, True
        for step in self._steps.values():
            step.repeat()
        if self._is_draining:
            self.drain()
        self.on_welcome()

    def _abandon_all(self) -> None:
        while self._steps:
            self._steps.popitem()[1].abandon("cancelled")
