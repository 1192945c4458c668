"""Serves the Eddy process that started this one, over standard input and output."""

import asyncio
import os
import signal
import sys
import threading
from functools import partial
from queue import SimpleQueue
from typing import BinaryIO

from .load import load_handlers
from .threads import Inbox
from .worker import Worker

_READ_BYTES = 256 * 1024


def serve_parent(files: list[str], concurrency: int) -> None:
    source, sink = _take_standard_streams()
    # Ctrl-C reaches the whole process group, and the parent decides how long steps may go on.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    handlers = load_handlers(files)

    async def serve() -> None:
        worker = Worker(handlers, concurrency)
        frames: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=_read, args=(source, worker, Inbox()), daemon=True).start()
        threading.Thread(target=_write, args=(sink, frames), daemon=True).start()
        worker.connected(frames.put)
        await worker.stopped

    asyncio.run(serve())


def _take_standard_streams() -> tuple[int, BinaryIO]:
    """Keeps both for the protocol. What a handler or its own child prints then goes to standard error."""
    source, sink = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return source, sink


def _read(source: int, worker: Worker, inbox: Inbox) -> None:
    pending = bytearray()
    while chunk := os.read(source, _READ_BYTES):
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            inbox.post(partial(worker.receive, (pending + whole).decode()))
            pending.clear()
        pending += rest
    # The parent has gone, and a handler may be holding the event loop.
    os._exit(0)


def _write(sink: BinaryIO, frames: SimpleQueue[str]) -> None:
    try:
        while True:
            sink.write(f"{frames.get()}\n".encode())
            if frames.empty():
                sink.flush()
    except BrokenPipeError:
        os._exit(0)
