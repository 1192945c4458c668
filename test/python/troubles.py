"""Each call leaves a line in the file `calls`, within the folder that it is given."""

import ctypes
import multiprocessing
import os
import time
from pathlib import Path

from eddyflow import Context, handler


def _note(folder: Path, line: str) -> list[str]:
    with (folder / "calls").open("a") as calls:
        calls.write(f"{line}\n")
    return (folder / "calls").read_text().split()


@handler
def wait_for_file(folder: Path, ctx: Context) -> int:
    _note(folder, "begun")
    ctx.charge(2)
    while not (folder / "go").exists():
        if ctx.signal.wait(0.01):
            _note(folder, "aborted")
            return 0
    ctx.checkpoint("gone")
    return os.getpid()


@handler
def hold_interpreter(folder: Path, seconds: int) -> None:
    _note(folder, "begun")
    # A call through PyDLL keeps the interpreter's lock.
    ctypes.PyDLL(None).sleep(seconds)


@handler
def die(folder: Path, times: int) -> str:
    if _note(folder, "die").count("die") <= times:
        os._exit(9)
    return "alive"


@handler
def nap(seconds: float) -> str:
    print("printed")
    os.system("echo echoed")
    time.sleep(seconds)
    return "rested"


@handler
def fork_and_end() -> int | None:
    context = multiprocessing.get_context("fork")
    begun = context.Event()

    def rest() -> None:
        begun.set()
        time.sleep(5)

    process = context.Process(target=rest)
    process.start()
    begun.wait()
    process.terminate()
    process.join()
    return process.exitcode
