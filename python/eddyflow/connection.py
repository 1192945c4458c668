"""Keeps a worker connected to its server."""

import asyncio
import json
import signal
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from .errors import Fatal, describe
from .load import Handler
from .server import Server
from .stand_in import StandIn
from .worker import Worker, log

_PAUSE_SECONDS_MIN = 0.05
_PAUSE_SECONDS_MAX = 1.0
_SILENT_PERIODS_MAX = 5


async def serve(server: Server, handlers: dict[str, Handler], concurrency: int) -> None:
    """Runs steps until the first signal, and then finishes those in hand."""
    worker = Worker(handlers, concurrency)
    _drain_on_signal(worker)
    with StandIn(server) as stand_in:
        link = _Link(server, worker, stand_in, ", ".join(handlers))
        tasks = [asyncio.create_task(link.keep_connected()), asyncio.create_task(link.beat())]
        done, _ = await asyncio.wait([worker.stopped, *tasks], return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        worker.stop()
        for ended in done:
            ended.result()


def _drain_on_signal(worker: Worker) -> None:
    loop = asyncio.get_running_loop()
    numbers = (signal.SIGINT, signal.SIGTERM)

    def drain() -> None:
        log.info("Finishing the steps in hand. A second signal ends the worker at once.")
        worker.drain()

    def caught(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(drain)

    for number in numbers:
        signal.signal(number, caught)


class _Socket(ClientConnection):
    silent_periods = 0

    def data_received(self, data: bytes) -> None:
        # Bytes count as signs of life, since a large frame may take long to arrive.
        self.silent_periods = 0
        super().data_received(data)


class _Link:
    def __init__(self, server: Server, worker: Worker, stand_in: StandIn, names: str) -> None:
        self._server = server
        self._worker = worker
        self._stand_in = stand_in
        self._names = names
        self._socket: _Socket | None = None
        self._pause = _PAUSE_SECONDS_MIN
        self._has_complained = False
        self._has_served = False
        self._period_changed = asyncio.Event()
        worker.on_welcome = self._welcomed

    async def keep_connected(self) -> None:
        options = self._server.options()
        while True:
            reason = "the server closed the connection"
            try:
                socket = await connect(**options, create_connection=_Socket)
                assert isinstance(socket, _Socket)
                await self._converse(socket)
            except InvalidStatus as error:
                reason = _message_of(error)
                if error.response.status_code in (401, 403):
                    raise Fatal(reason) from None
            except ConnectionClosed:
                pass
            except (OSError, EOFError, asyncio.TimeoutError, WebSocketException) as error:
                reason = describe(error)
            self._worker.disconnected()
            if self._worker.stopped.done():
                return await self._worker.stopped
            if not self._has_complained:
                log.warning("No connection to %s: %s. The worker keeps trying.", self._server.url, reason.rstrip("."))
            self._has_complained = True
            await asyncio.sleep(self._pause)
            self._pause = min(self._pause * 2, _PAUSE_SECONDS_MAX)

    async def beat(self) -> None:
        worker = self._worker
        while True:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._period_changed.wait(), worker.heartbeat_seconds)
            self._period_changed.clear()
            self._stand_in.tell(worker.session, worker.heartbeat_seconds)
            if socket := self._socket:
                worker.send('{"type":"heartbeat"}')
                socket.silent_periods += 1
                if socket.silent_periods > _SILENT_PERIODS_MAX:
                    socket.transport.abort()

    async def _converse(self, socket: _Socket) -> None:
        frames: asyncio.Queue[str] = asyncio.Queue()

        async def write() -> None:
            with suppress(ConnectionClosed):
                while True:
                    await socket.send(await frames.get())

        writing = asyncio.create_task(write())
        self._socket = socket
        try:
            self._worker.connected(frames.put_nowait)
            async for frame in socket:
                self._worker.receive(frame if isinstance(frame, str) else frame.decode())
        finally:
            self._socket = None
            writing.cancel()
            socket.transport.abort()

    def _welcomed(self) -> None:
        # The first step may hold the interpreter before the next beat.
        self._stand_in.tell(self._worker.session, self._worker.heartbeat_seconds)
        self._period_changed.set()
        if not self._has_served:
            print(f"Running steps of: {self._names}", flush=True)
        elif self._has_complained:
            log.info("Connected again.")
        self._pause, self._has_complained, self._has_served = _PAUSE_SECONDS_MIN, False, True


def _message_of(error: InvalidStatus) -> str:
    try:
        return str(json.loads(error.response.body)["message"])
    except (ValueError, TypeError, KeyError):
        return f"the server answered {error.response.status_code}"
