import contextlib

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.capstan import bearing

CURRENT = "2026-07-28"
WITH_SESSIONS = "2025-11-25"


@contextlib.asynccontextmanager
async def connect(agent, upstream, revision=CURRENT, headers=None):
    async with httpx2.AsyncClient(headers=bearing(agent.key) | (headers or {}), timeout=30) as http:
        transport = streamable_http_client(f"{agent.capstan.url}/mcp/{upstream}", http_client=http)
        mode = "auto" if revision == CURRENT else "legacy"
        async with Client(transport, mode=mode, read_timeout_seconds=30) as client:
            yield client


def text_of(result):
    return "".join(block.text for block in result.content)
