"""What the server is told of an exception."""

from typing import Any

_CAUSES_MAX = 10

# The classes are named, so that no client library need be imported.
_UNSENT = {
    *("ConnectionRefusedError", "gaierror", "SSLCertVerificationError"),
    *("ConnectError", "ConnectTimeout", "PoolTimeout", "ConnectTimeoutError", "NewConnectionError"),
    *("ClientConnectorError", "ConnectionTimeoutError"),
}
_BROKEN = {
    *("TimeoutError", "CancelledError", "IncompleteRead", "IncompleteReadError", "SSLEOFError"),
    *("TimeoutException", "Timeout", "NetworkError", "RemoteProtocolError", "ProtocolError"),
    *("ServerDisconnectedError", "ClientPayloadError", "ClientOSError"),
}
_BROKEN_WORDS = ("closed the connection unexpectedly", "lost connection", "connection reset")


class StepError(Exception):
    """The worker itself refuses a step's parameters or its result. `flag` is the field that tells the server which."""

    def __init__(self, message: str, flag: str) -> None:
        super().__init__(message)
        self.flag = flag


class Fatal(Exception):
    """The worker cannot go on. The message is for its user."""


def error_of(raised: BaseException) -> dict[str, Any]:
    if isinstance(raised, StepError):
        return {"message": str(raised), raised.flag: True}
    chain = _chain(raised)
    return {"message": ": ".join(dict.fromkeys(map(describe, chain))), "unsure": _may_have_acted(chain)}


def describe(raised: BaseException) -> str:
    name = type(raised).__name__
    try:
        return f"{name}: {raised}" if str(raised) else name
    except Exception:
        return name


def _chain(raised: BaseException) -> list[BaseException]:
    chain = [raised]
    while len(chain) < _CAUSES_MAX:
        last = chain[-1]
        cause = last.__cause__ or (None if last.__suppress_context__ else last.__context__)
        if cause is None:
            break
        chain.append(cause)
    return chain


def _may_have_acted(chain: list[BaseException]) -> bool:
    """Whether a connection broke or timed out after a request may have left.

    The outermost sign counts. Further in lie the timeout behind a failure to connect, and the errors of earlier tries.
    """
    is_lost = False
    for error in chain:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        if kinds & _UNSENT:
            return False
        if kinds & _BROKEN or isinstance(error, ConnectionError):
            return True
        # Libraries give their own ConnectionError for both kinds of failure, so only its causes can tell.
        is_lost |= "ConnectionError" in kinds or any(words in describe(error).lower() for words in _BROKEN_WORDS)
    return is_lost
