"""handlers.mjs has the same handlers, and suite.ts says what each must do.

They are plain functions, or with CONFORMANCE_ASYNC in the environment, `async` ones.
"""

import asyncio
import functools
import os
import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from eddyflow import AsyncContext, Context, Report, handler

IS_ASYNC = "CONFORMANCE_ASYNC" in os.environ
notes: dict[str, Any] = {}


def either(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    async def run(**arguments: Any) -> Any:
        return function(**arguments)

    return run if IS_ASYNC else function


@handler
@either
def same(value: Any) -> Any:
    return value


@handler
@either
def nothing() -> None:
    pass


@handler
@either
def twice(n: int) -> int:
    return n * 2


@handler
@either
def binary() -> dict[str, bytes]:
    return {"file": "hé".encode()}


@handler
@either
def context(ctx: Context) -> Any:
    return {name: getattr(ctx, name) for name in ("run_id", "key", "attempt", "idempotency_key", "undoes")}


@handler(outcomes=["left"])
@either
def route(to: str, ctx: Context) -> Report:
    return ctx.outcome(to, {"went": to})


@handler
@either
def decline(ctx: Context, retryable: bool = True, unsure: bool = False, pause: float | None = None) -> Report:
    return ctx.fail("Declined.", {"code": 51}, retryable=retryable, unsure=unsure, retry_after_seconds=pause)


@handler
@either
def throws(message: str) -> None:
    raise RuntimeError("Outer") from ValueError(message)


@handler
@either
def drops(refused: bool) -> None:
    raise (ConnectionRefusedError if refused else ConnectionResetError)("No connection")


@handler
@either
def garbles(how: str) -> Any:
    circle: dict[str, Any] = {}
    circle["self"] = circle
    return {"nan": float("nan"), "circle": circle, "function": print, "large": "x" * 9 * 1024 * 1024}[how]


class Half(BaseModel):
    half: int


@handler
@either
def typed(n: int) -> Half:
    return {"half": n / 2}  # type: ignore[return-value]


@handler(price={"per_call": 1})
@either
def paid(ctx: Context) -> None:
    for credits in (0.25, 0.5):
        ctx.charge(credits)
    raise RuntimeError("After the charge")


@handler
@either
def talk(words: list[str], ctx: Context) -> str:
    for word in words:
        ctx.progress({"word": word})
    ctx.log.debug("Begun.")
    ctx.log(words[0])
    ctx.log.warn("Said all.", {"words": len(words)})
    return words[0]


@handler
@either
def note(name: str) -> Any:
    return notes.get(name)


def _next(ctx: Context | AsyncContext) -> int:
    return int((ctx.last_checkpoint or {"at": 0})["at"]) + 1


if IS_ASYNC:

    @handler(name="count")
    async def count_async(to: int, ctx: AsyncContext) -> int | Report:
        await ctx.checkpoint({"at": _next(ctx)})
        return ctx.fail("Not yet.") if _next(ctx) < to else _next(ctx)

    @handler(name="linger")
    async def linger_async(name: str, ctx: AsyncContext) -> str:
        notes[name] = "begun"
        try:
            await ctx.signal.wait()
        finally:
            notes[name] = ctx.abort_reason
        return "late"

    @handler(name="meet")
    async def meet_async(name: str, of: int) -> None:
        notes.setdefault(name, []).append(None)
        while len(notes[name]) < of:
            await asyncio.sleep(0.005)

else:

    @handler
    def count(to: int, ctx: Context) -> int | Report:
        ctx.checkpoint({"at": _next(ctx)})
        return ctx.fail("Not yet.") if _next(ctx) < to else _next(ctx)

    @handler
    def linger(name: str, ctx: Context) -> str:
        notes[name] = "begun"
        ctx.signal.wait()
        notes[name] = ctx.abort_reason
        return "late"

    @handler
    def meet(name: str, of: int) -> None:
        notes.setdefault(name, []).append(None)
        while len(notes[name]) < of:
            time.sleep(0.005)
