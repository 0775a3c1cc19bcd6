"""Listening on an address, for the HTTP server and the viewer."""

import errno
import ipaddress
import os
import re
import socket
from contextlib import nullcontext
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from oriel.base.errors import OrielError
from oriel.base.text import quoted

IDLE_SECONDS = 120  # Longer than a slow model's turn, so that an orchestrator keeps its connection.


class Listener:
    """Holds `[HOST:]PORT` from when it is made. Port 0 takes a free one."""

    def __init__(self, address: str) -> None:
        self.host, port = parse_address(address)
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            place = socket.getaddrinfo(self.host, port, family, socket.SOCK_STREAM)[0][4]
            self._socket = socket.create_server(place, family=family)
        except (socket.gaierror, UnicodeError):
            raise OrielError(f"No host is called {quoted(self.host)}. Give an address of this machine.") from None
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise OrielError(f"Port {port} is in use on {self.host}. Give another, or 0 for a free one.") from None
            reason = os.strerror(error.errno or 0)
            raise OrielError(f"Oriel cannot listen on {address}: {reason}. Give another host or port.") from None
        # asyncio leaves Nagle's algorithm on for a socket made this way, which holds each short answer for 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        bound, self._port = self._socket.getsockname()[:2]
        self._bound = ipaddress.ip_address(bound)

    @property
    def url(self) -> str:
        host = "localhost" if self._bound.is_unspecified else self.host
        return f"http://[{host}]:{self._port}" if ":" in host else f"http://{host}:{self._port}"

    @property
    def warning(self) -> str | None:
        if self._bound.is_loopback:
            return None
        return f"Other machines can reach {self.host}, and HTTP is not encrypted. Use a tunnel or a TLS proxy."

    def serve(self, app: ASGIApp) -> None:
        """Until a signal ends the process."""
        quiet: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False}
        config = uvicorn.Config(app, ws="none", proxy_headers=False, timeout_keep_alive=IDLE_SECONDS, **quiet)
        _Server(config).run([self._socket])


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Every answer is on disk before it leaves, so there is nothing to wait for."""
        return nullcontext()


def parse_address(address: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]:|([\w.-]+):|:)?([0-9]{1,5})", address.strip())
    if not found or int(found[3]) > 65535:
        raise OrielError(
            f"{quoted(address)} is not [HOST:]PORT with a port up to 65535. Write it like 8765 or 0.0.0.0:8765."
        )
    return found[1] or found[2] or "127.0.0.1", int(found[3])
