"""Schemathesis, on the program's own OpenAPI document: no 5xx, and no reply outside the schema.

CAPSTAN_SCHEMA_EXAMPLES sets the requests for each operation, and CAPSTAN_SCHEMA_SEED which ones they are.
"""

import os
import urllib.parse

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from support import servers
from support.capstan import ADMIN, bearing, serve
from support.operations import World

EXAMPLES = int(os.environ.get("CAPSTAN_SCHEMA_EXAMPLES", "12"))
SEED = int(os.environ.get("CAPSTAN_SCHEMA_SEED", "1"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# The server calls what these fields name, so they are never left to the generator.
ADDRESS_FIELDS = {"add_channel": "url", "change_channel": "url", "save_upstream": "url", "save_sso": "issuer"}
# These pass their bodies on, and their replies are the upstream's.
FORWARDING = ("/gateway/", "/mcp/")


async def as_any_service(request):
    """Enough of an OpenID provider to be saved as one. A webhook or an upstream may answer anything."""
    url = str(request.base_url).rstrip("/")
    endpoints = dict.fromkeys(["issuer", "authorization_endpoint", "token_endpoint", "jwks_uri"], url)
    supported = {"response_types": "code", "subject_types": "public", "id_token_signing_alg_values": "RS256"}
    return JSONResponse(
        endpoints | {f"{name}_supported": [it] for name, it in supported.items()} | {"keys": []}
    )


@pytest.fixture
def mock():
    routes = [Route("/{path:path}", as_any_service, methods=["GET", "POST"])]
    with servers.serving(Starlette(routes=routes)) as url:
        yield url


@pytest.fixture
def installation(own_settings, tmp_path, monkeypatch):
    """One of its own, as this changes the whole organization's limits."""
    # Hypothesis keeps a cache in the working directory.
    monkeypatch.chdir(tmp_path)
    with serve() as capstan:
        yield capstan


def test_every_operation_keeps_to_its_schema(installation, mock, subtests):
    schema = schemathesis.openapi.from_url(f"{installation.url}/api/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 100
    for operation in operations:
        if not operation.path.startswith(FORWARDING):
            with subtests.test(operation.label):
                exercise(operation, World(installation, mock))


def exercise(operation, world):
    working = send(mixed(operation.Case(), world, lambda: True), world)
    assert working.status_code < 300, working.text

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        # Requests change the server, so a smaller one would not meet the same state.
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(
        strategies.one_of(
            [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        ),
        strategies.randoms(use_true_random=True),
    )
    def generated(case, dice):
        share = dice.choice([0.2, 0.9, 0.9])
        send(mixed(case, world, lambda: dice.random() < share), world)

    generated()


def mixed(case, world, keeps_working_part):
    """Left to itself, the generator seldom gets past 404 and 422."""
    operation, name = case.operation, id_of(case)
    for parameter in operation.path_parameters:
        given = (case.path_parameters or {}).get(parameter.name)
        if keeps_working_part() or keeps_working_part() or is_admin(given):
            case.path_parameters = {parameter.name: world.path_value(operation.path)}
    case.query = blend(world.query(name), case.query, keeps_working_part)
    case.headers = blend({}, dict(case.headers or {}), keeps_working_part)
    if operation.body:
        case.media_type = operation.body[0].media_type
        case.body = blend(world.body(name), case.body, keeps_working_part)
    if name in ADDRESS_FIELDS:
        case.body = (case.body if isinstance(case.body, dict) else {}) | {ADDRESS_FIELDS[name]: world.mock}
    if isinstance(case.body, dict) and case.body.get("wait_seconds") in range(2, 3601):
        case.body["wait_seconds"] = 1
    return case


def blend(working, generated, keeps_working_part):
    if isinstance(working, dict) and isinstance(generated, dict):
        kept = {key: value for key, value in working.items() if keeps_working_part()}
        added = {
            key: value for key, value in generated.items() if key not in working and not keeps_working_part()
        }
        replaced = {
            key: blend(working[key], generated[key], keeps_working_part)
            for key in working
            if key in generated
        }
        return kept | added | replaced
    if isinstance(working, list) and isinstance(generated, list) and working:
        return [blend(working[0], item, keeps_working_part) for item in generated or working]
    return working if keeps_working_part() else generated


def send(case, world):
    if "runtime_key" in str(case.operation.definition.raw.get("security")):
        secret = world.agent.key
    else:
        secret = world.member[1] if id_of(case) == "change_password" else world.capstan.token
    if id_of(case) == "live":
        response = first_event(case, secret)
    else:
        response = case.call(headers=bearing(secret), timeout=30, allow_redirects=False)
    case.validate_response(response, checks=CHECKS)
    return response


def first_event(case, secret):
    """The stream has no end of its own."""
    request = case.as_transport_kwargs(headers=bearing(secret))
    with requests.request(**request, stream=True, timeout=30) as response:
        if response.ok:
            response._content = next(response.iter_lines()) + b"\n\n"
        return schemathesis.Response.from_requests(response, verify=True)


def id_of(case):
    return case.operation.definition.raw["operationId"]


def is_admin(value):
    """Hypothesis borrows strings from the source, and this person's token runs the test."""
    return ADMIN in urllib.parse.unquote(str(value)).lower()
