"""Where a worker connects to."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .errors import Fatal

_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_HANDSHAKE_SECONDS = 5


@dataclass(frozen=True)
class Server:
    url: str
    api_key: str

    def options(self) -> dict[str, Any]:
        """Gives the arguments of `connect`, in both of its forms."""
        try:
            parts = urlsplit(self.url)
            # Reading the port checks it.
            is_valid = parts.scheme in _SCHEMES and bool(parts.hostname) and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise Fatal(f"--server must be a URL such as http://127.0.0.1:4700, not {self.url}.")
        return {
            "uri": f"{_SCHEMES[parts.scheme]}://{parts.netloc}{parts.path.rstrip('/')}/v1/workers",
            "additional_headers": {"Authorization": f"Bearer {self.api_key}"},
            "open_timeout": _HANDSHAKE_SECONDS,
            "close_timeout": 1,
            "max_size": 128 * 1024 * 1024,
            "compression": None,
            "ping_interval": None,
            "proxy": None,
        }
