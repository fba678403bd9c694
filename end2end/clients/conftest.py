"""One installation serves every test, and each test has an agent of its own."""

import itertools
import os
import time
from unittest import mock

import pytest

from support import models, servers
from support.capstan import serve

DAY = 86_400
LONGEST_TEST = 30
# These would point a client, or the program, at something other than these tests' servers.
FOREIGN_SETTINGS = ("OPENAI_", "ANTHROPIC_", "OTEL_", "DATABASE_URL", "CAPSTAN_PUBLIC_URL")

numbers = itertools.count(1)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def own_settings():
    kept = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_SETTINGS)}
    with mock.patch.dict(os.environ, kept | {"no_proxy": "*"}, clear=True):
        yield


@pytest.fixture(scope="session")
def capstan(own_settings):
    with serve() as capstan:
        yield capstan


@pytest.fixture
def agent(capstan):
    # The built program has no fake clock, and counts start again at midnight.
    if (left_of_day := DAY - time.time() % DAY) < LONGEST_TEST:
        time.sleep(left_of_day)
    return capstan.add_agent(f"agent-{next(numbers)}")


@pytest.fixture
def received(capstan):
    """Serves the upstreams `openai` and `claude`, and gives the requests that reach them."""
    received = []
    with servers.serving(models.app(received)) as url:
        for name, kind in [("openai", "openai"), ("claude", "anthropic")]:
            capstan.api(
                "PUT", f"/upstreams/{name}", {"kind": kind, "url": url, "api_key": models.PROVIDER_KEY}
            )
        yield received


@pytest.fixture
def refunded(capstan):
    """Serves the upstream `shop`, and gives the orders that it has refunded."""
    refunded = []
    with servers.serving(servers.shop(refunded)) as url:
        capstan.api("PUT", "/upstreams/shop", {"kind": "mcp", "url": f"{url}/mcp"})
        yield refunded


@pytest.fixture(scope="session")
def everything(capstan):
    with servers.everything() as url:
        capstan.api("PUT", "/upstreams/everything", {"kind": "mcp", "url": f"{url}/mcp"})
        yield
