"""The work of step.mjs, for the Python worker."""

import os
import threading
import time
from typing import Any

from eddyflow import handler

called = 0


def report() -> None:
    reported = 0
    while True:
        time.sleep(0.25)
        if called != reported:
            reported = called
            print(f"steps-called {reported}", flush=True)


def add_one(n: Any) -> Any:
    global called
    called += 1
    if isinstance(n, int):
        return n + 1
    return {**n, "lines": [{**line, "quantity": line["quantity"] + 1} for line in n["lines"]]}


async def add_one_async(n: Any) -> Any:
    return add_one(n)


handler(name="add_one")(add_one if os.environ.get("PEERS_PYTHON_STEP") == "plain" else add_one_async)
threading.Thread(target=report, daemon=True).start()
