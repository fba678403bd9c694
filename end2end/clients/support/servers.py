"""Upstreams on loopback."""

import contextlib
import socket
import threading
from pathlib import Path
from shutil import which

import uvicorn
from mcp.server import MCPServer

from support.capstan import process


@contextlib.contextmanager
def serving(app, bound=None):
    with bound or socket.create_server(("127.0.0.1", 0)) as listener:
        listener.listen()
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def everything():
    """The reference server. One of its tools shows its environment, so it gets none."""
    with process(which("node"), Path(__file__).with_name("everything.mjs"), env={}) as lines:
        yield next(lines).strip()


def shop(refunded):
    """A server for both revisions, which adds to `refunded` each order that it refunds."""
    server = MCPServer("shop", log_level="WARNING")

    @server.tool()
    def refund(order: int) -> str:
        refunded.append(order)
        return f"Refunded {order}"

    return server.streamable_http_app()
