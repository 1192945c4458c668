import socket
import threading
from urllib.request import ProxyHandler, build_opener

import pytest

from eddyflow.errors import error_of


@pytest.mark.parametrize(("server", "is_unsure"), [("is absent", False), ("hangs up", True), ("is silent", True)])
def test_a_request_is_unsure_once_it_may_have_arrived(server: str, is_unsure: bool) -> None:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if server != "is absent":
            listener.listen()
        if server == "hangs up":
            threading.Thread(target=lambda: listener.accept()[0].close()).start()
        with pytest.raises(OSError) as raised:
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{listener.getsockname()[1]}", b"pay", timeout=0.2)
    wrapped = RuntimeError("Cannot pay")
    wrapped.__cause__ = raised.value
    assert error_of(wrapped)["unsure"] is is_unsure


def test_an_earlier_refusal_does_not_hide_a_later_timeout() -> None:
    second = TimeoutError()
    second.__context__ = ConnectionRefusedError()
    assert error_of(second)["unsure"]
