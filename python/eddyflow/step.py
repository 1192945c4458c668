"""One call of a handler, from `start` until the server's `ack` or `cancel`."""

import asyncio
import itertools
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from .context import Aborted, AbortReason, AsyncContext, Context, Report
from .errors import StepError, describe, error_of
from .load import Handler
from .threads import Inbox, Threads
from .values import to_line

_TRACEBACK_FRAMES = 8


class Step:
    """The handler may report from any thread. All of the step's state belongs to the event loop."""

    def __init__(self, start: dict[str, Any], handler: Handler, inbox: Inbox, send: Callable[[str], None]) -> None:
        self.id: str = start["id"]
        self.began = time.monotonic()
        self.result: str | None = None
        self._params = start["params"]
        self._handler = handler
        self._inbox = inbox
        self._send = send
        self._context = (AsyncContext if handler.is_async else Context)(start, self)
        self._task: asyncio.Task[None] | None = None
        self._is_over = False
        self._charged = 0.0
        self._numbers = itertools.count(1)
        self._unsaved: dict[int, tuple[str, Future[None]]] = {}

    def start(self, threads: Threads) -> None:
        if self._handler.is_async:
            self._task = asyncio.create_task(self._run_async())
            return
        try:
            # A context variable that one step sets must not reach the thread's next step.
            threads.run(lambda: copy_context().run(self._run))
        except RuntimeError as error:
            self._raised(error)

    def interrupt(self, reason: AbortReason) -> None:
        self._context.abort_reason = self._context.abort_reason or reason
        self._context.signal.set()

    def abandon(self, reason: AbortReason) -> None:
        if self._is_over:
            return
        self._end()
        self.interrupt(reason)
        if self._task:
            self._task.cancel()

    def saved(self, seq: int, error: str | None) -> None:
        if seq not in self._unsaved:
            return
        _, stored = self._unsaved.pop(seq)
        if error:
            stored.set_exception(ValueError(error))
        else:
            stored.set_result(None)

    def repeat(self) -> None:
        """Sends again what a broken connection may have lost."""
        if self._charged:
            self._send_charge()
        for line, _ in self._unsaved.values():
            self._send(line)
        if self.result:
            self._send(self.result)

    def checkpoint(self, value: Any) -> Future[None]:
        seq = next(self._numbers)
        line = self._line("checkpoint", seq=seq, value=value)
        stored: Future[None] = Future()
        # A future that is running cannot be cancelled along with the task that awaits it.
        stored.set_running_or_notify_cancel()

        def save() -> None:
            if self._is_over:
                return stored.set_exception(Aborted("The attempt is over."))
            self._unsaved[seq] = line, stored
            self._send(line)

        self._inbox.post(save)
        return stored

    def progress(self, data: Any) -> None:
        self._tell(self._line("progress", data=data))

    def log(self, level: str, message: Any, data: Any) -> None:
        if isinstance(message, BaseException):
            message = describe(message)
        try:
            self._tell(self._line("log", level=level, message=message, data=data))
        except ValueError as error:
            # A line that cannot be stored says why, and fails no step.
            text = message if isinstance(message, str) else ""
            self._tell(self._line("log", level=level, message=text[:100_000], data=str(error)))

    def charge(self, credits: float) -> None:
        def add() -> None:
            if not self._is_over:
                self._charged += credits
                self._send_charge()

        self._inbox.post(add)

    def _run(self) -> None:
        try:
            returned = self._call()
        except BaseException as raised:
            self._raised(raised)
        else:
            self._returned(returned)

    async def _run_async(self) -> None:
        try:
            returned = await self._call()
        except BaseException as raised:
            self._raised(raised)
        else:
            self._returned(returned)

    def _call(self) -> Any:
        signature = self._handler.signature
        arguments = signature.arguments(self._params)
        if signature.takes_context:
            arguments["ctx"] = self._context
        return self._handler.function(**arguments)

    def _returned(self, returned: Any) -> None:
        report = returned if isinstance(returned, Report) else Report("success", returned)
        try:
            if report.failure:
                line = self._line("result", failure=report.failure, output=report.output)
            elif report.outcome != "success":
                line = self._line("result", outcome=report.outcome, output=report.output)
            else:
                line = self._line("result", output=self._handler.signature.output(report.output))
        except Exception as error:
            # The handler has done its work, and only its result is refused.
            line = self._line("result", error={"message": str(error), "unsure": True})
        self._finish(line)

    def _raised(self, raised: BaseException) -> None:
        if not isinstance(raised, StepError):
            frames = [each for each in traceback.extract_tb(raised.__traceback__) if each.filename != __file__]
            self.log("debug", "".join(["Traceback:\n", *traceback.format_list(frames[-_TRACEBACK_FRAMES:])]), None)
        error = error_of(raised)
        # The server masks a message before it cuts it, and keeps far less than this.
        error["message"] = error["message"][:1_000_000]
        self._finish(self._line("result", error=error))

    def _finish(self, line: str) -> None:
        def finish() -> None:
            if not self._is_over:
                self._end()
                self.result = line
                self._send(line)

        self._inbox.post(finish)

    def _end(self) -> None:
        self._is_over = True
        while self._unsaved:
            _, (_, stored) = self._unsaved.popitem()
            stored.set_exception(Aborted("The attempt is over."))

    def _tell(self, line: str) -> None:
        self._inbox.post(lambda: None if self._is_over else self._send(line))

    def _send_charge(self) -> None:
        self._send(self._line("charge", total=self._charged))

    def _line(self, type: str, **fields: Any) -> str:
        return to_line({"type": type, "id": self.id, **fields})
