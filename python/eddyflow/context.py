"""What a handler can know and do during one attempt."""

import asyncio
import math
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

AbortReason = Literal["timeout", "cancelled"]


class Aborted(Exception):
    """The attempt ended before its checkpoint was stored."""


@dataclass(frozen=True)
class Report:
    """`ctx.outcome` and `ctx.fail` give a report, which the handler returns."""

    outcome: str
    output: Any = None
    failure: dict[str, Any] | None = None


class Reporter(Protocol):
    """Any thread may call these."""

    def checkpoint(self, value: Any) -> Future[None]: ...
    def progress(self, data: Any) -> None: ...
    def log(self, level: str, message: Any, data: Any) -> None: ...
    def charge(self, credits: float) -> None: ...


class Logger:
    """Called by itself, it logs at the level `info`."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def debug(self, message: Any, data: Any = None) -> None:
        self._reporter.log("debug", message, data)

    def info(self, message: Any, data: Any = None) -> None:
        self._reporter.log("info", message, data)

    def warn(self, message: Any, data: Any = None) -> None:
        self._reporter.log("warn", message, data)

    def error(self, message: Any, data: Any = None) -> None:
        self._reporter.log("error", message, data)

    __call__ = info
    warning = warn


class BaseContext:
    def __init__(self, start: dict[str, Any], reporter: Reporter) -> None:
        self._reporter = reporter
        self.run_id: str = start["run_id"]
        self.key: str = start["key"]
        self.attempt: int = start["attempt"]
        self.idempotency_key: str = start["idempotency_key"]
        self.undoes: str | None = start.get("undoes")
        self.traceparent: str | None = start.get("traceparent")
        self.last_checkpoint: Any = start.get("last_checkpoint")
        self.abort_reason: AbortReason | None = None

    @property
    def log(self) -> Logger:
        """Writes masked lines to the server's log. The last lines are kept with the attempt."""
        return Logger(self._reporter)

    def outcome(self, name: str, output: Any = None) -> Report:
        """Return this to leave the step by one of the handler's outcomes."""
        return self.fail("", output) if name == "failure" else Report(str(name), output)

    def fail(
        self,
        message: str,
        output: Any = None,
        *,
        retryable: bool = True,
        retry_after_seconds: float | None = None,
        unsure: bool = False,
    ) -> Report:
        """Return this to fail the attempt and keep an output."""
        pause = None if retry_after_seconds is None else float(retry_after_seconds)
        failure = {"message": str(message), "retryable": retryable, "retry_after_seconds": pause, "unsure": unsure}
        return Report("failure", output, failure)

    def charge(self, credits: float) -> None:
        """Adds credits to the price of this attempt."""
        if not isinstance(credits, int | float) or not 0 <= credits < math.inf:
            raise ValueError(f"ctx.charge takes a number from 0 up, not {credits!r}.")
        self._reporter.charge(credits)

    def progress(self, data: Any) -> None:
        """Sends data to the run's live feed. It is not stored."""
        self._reporter.progress(data)


class Context(BaseContext):
    """The context of a plain function. Its `signal` is set when the attempt times out or is cancelled."""

    def __init__(self, start: dict[str, Any], reporter: Reporter) -> None:
        super().__init__(start, reporter)
        self.signal = threading.Event()

    def checkpoint(self, value: Any) -> None:
        """Saves a value for the next attempt, and returns once the value is durable."""
        self._reporter.checkpoint(value).result()


class AsyncContext(BaseContext):
    """The context of an `async` function. Its `signal` is set when the attempt times out or is cancelled."""

    def __init__(self, start: dict[str, Any], reporter: Reporter) -> None:
        super().__init__(start, reporter)
        self.signal = asyncio.Event()

    def checkpoint(self, value: Any) -> Awaitable[None]:
        """Saves a value for the next attempt. Await the result to know that the value is durable."""
        stored = asyncio.wrap_future(self._reporter.checkpoint(value))
        # A handler need not await its checkpoints, and asyncio would complain of an error that nobody has read.
        stored.add_done_callback(lambda done: done.cancelled() or done.exception())
        return stored
