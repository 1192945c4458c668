import argparse
import asyncio
import logging
import os
import signal
import sys

from .errors import Fatal

_CONCURRENCY_MAX = 10_000
_EXIT_REFUSED = 2


def _concurrency(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _CONCURRENCY_MAX:
        raise argparse.ArgumentTypeError("must be a whole number from 1 to 10,000")
    return int(text)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m eddyflow")
    commands = parser.add_subparsers(required=True, dest="command")
    summary = "Run handlers for a server, with the key in EDDY_API_KEY"
    worker = commands.add_parser("worker", help=summary, description=summary)
    where = worker.add_mutually_exclusive_group(required=True)
    where.add_argument("--server", metavar="URL", help="the server's address, such as http://127.0.0.1:4700")
    where.add_argument("--child", action="store_true", help="serve the Eddy process that started this one")
    worker.add_argument("--handlers", metavar="FILE", action="append", required=True, help="may be repeated")
    worker.add_argument(
        "--concurrency", metavar="N", type=_concurrency, default=100, help="steps to run at once (default: 100)"
    )
    return parser.parse_args()


def main() -> None:
    options = _parse()
    log = logging.getLogger("eddyflow")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    if hasattr(os, "register_at_fork"):
        # A process that a handler forks, as multiprocessing does, must still end when it is told to.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    try:
        if options.child:
            from .child import serve_parent

            serve_parent(options.handlers, options.concurrency)
        else:
            _serve_server(options.server, options.handlers, options.concurrency)
    except Fatal as error:
        print(error, file=sys.stderr)
        sys.exit(_EXIT_REFUSED)


def _serve_server(url: str, files: list[str], concurrency: int) -> None:
    from .connection import serve
    from .load import load_handlers
    from .server import Server

    api_key = os.environ.get("EDDY_API_KEY", "").strip()
    if not api_key or not api_key.isascii() or not api_key.isprintable():
        raise Fatal("Set EDDY_API_KEY to a key with the role worker or admin.")
    asyncio.run(serve(Server(url, api_key), load_handlers(files), concurrency))


if __name__ == "__main__":
    main()
