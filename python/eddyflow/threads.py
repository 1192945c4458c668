"""Carries calls between the event loop and the threads of plain functions."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], None]


class Threads:
    """Runs each job at once.

    A ThreadPoolExecutor has a fixed size and is joined at exit, so functions that outlive their timeouts would use it
    up and keep the process from ending.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job] = SimpleQueue()
        self._idle: deque[None] = deque()

    def run(self, job: Job) -> None:
        """Only the event loop's thread may call this."""
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._work, daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            self._jobs.get()()
            self._idle.append(None)


class Inbox:
    """Runs jobs from any thread on the event loop, in order, and wakes the loop once for all that come together."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._jobs: deque[Job] = deque()
        self._is_due = False

    def post(self, job: Job) -> None:
        self._jobs.append(job)
        if threading.get_ident() == self._thread:
            self._run()
        elif not self._is_due:
            self._is_due = True
            self._loop.call_soon_threadsafe(self._run)

    def _run(self) -> None:
        self._is_due = False
        # What comes meanwhile waits for the loop's next turn, so that a talkative thread cannot hold the loop.
        for _ in range(len(self._jobs)):
            self._jobs.popleft()()
