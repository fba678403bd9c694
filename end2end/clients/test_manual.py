"""Runs the examples of the README and the manual. A page's function takes its examples in order."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from datetime import UTC, datetime

import httpx2
import pytest
import yaml
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from support import models, servers
from support.capstan import METRICS_TOKEN, ROOT, bearing, cap, serve_from
from support.reader import Reader, examples_in, fields_of

PAGES = [page.relative_to(ROOT) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
REFUNDS = {"id": "refunds", "target": "stripe/refund", "window": "hour", "limit": 20, "action": "block"}


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=str)
def test_the_examples_work(page, own_settings):
    follow, examples = globals()[page.stem.lower().replace("-", "_")], examples_in(page)
    if follow is builds:
        return builds(*examples)
    with (
        tempfile.TemporaryDirectory() as home,
        serve_from(f"{home}/.local/share/capstan") as capstan,
        servers.serving(models.app([])) as provider,
    ):
        reader = Reader(capstan, home, provider)
        if follow is not api:
            reader.add_agent()
        follow(reader, *examples)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"], ids=str)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def builds(*examples):
    """For what builds, tests or installs Capstan itself: it parses, and its targets and files are there."""
    for example in examples:
        subprocess.run(["bash", "-n"], input=example, text=True, check=True)
        for target in re.findall(r"\bmake ([a-z-]+)", example):
            subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)
        for path in re.findall(r"(?<![\w/])(?:scripts|end2end|server)/[\w./-]+", example):
            assert (ROOT / path).exists(), path


console = contributing = guarantees = installing = builds


def add_providers(reader):
    for kind in ["openai", "anthropic"]:
        reader.capstan.api("PUT", f"/upstreams/{kind}", {"kind": kind, "url": reader.provider})


def readme(reader, first_run, install, client, refusal, authorize):
    builds(first_run, install)
    add_providers(reader)
    nothing = {"id": "daily", "window": "day", "unit": "dollars", "limit": 0}
    reader.capstan.api("PUT", "/agents/support/limits", {"budgets": [nothing]})
    with pytest.raises(AssertionError) as failure:
        reader.python(client)
    assert refusal in str(failure.value)
    reader.capstan.api("PUT", "/agents/support/limits", {"budgets": [nothing | {"limit": 5}]})
    assert models.TEXT in reader.python(client)
    assert '"allow"' in reader.shell(authorize)


def api(reader, tour, problem, quota_status, price_import):
    assert 'ratelimit: "refunds";r=19' in reader.shell(tour)
    url, token = reader.capstan.url, bearing(reader.capstan.token)
    too_high = {"call_caps": [REFUNDS | {"limit": 21}]}
    refusal = httpx2.put(f"{url}/api/agents/support/limits", json=too_high, headers=token).json()
    assert fields_of(json.loads(problem)) <= fields_of(refusal)
    status = httpx2.get(f"{url}/v1/status/quotas?tenant_id=acme", headers=token).json()
    assert fields_of(json.loads(quota_status)) <= fields_of(status)

    price = {"mode": "chat", "input_cost_per_token": 1e-6, "output_cost_per_token": 0}
    prices = {f"new-{maker}": price | {"litellm_provider": maker} for maker in ["openai", "anthropic"]}
    (reader.home / "model_prices_and_context_window.json").write_text(json.dumps(prices))
    reader.shell(price_import)
    assert "new-anthropic" in reader.shell("api /api/prices")


def approvals(reader, wait):
    admin = reader.capstan.api
    admin("PUT", "/org/limits", {"call_caps": [cap("stripe/refund", 0, "ask")]})

    def approve():
        for _ in range(2000):
            for held in admin("GET", "/approvals", status="pending")["items"]:
                return admin("POST", f"/approvals/{held['id']}/approve")

    threading.Thread(target=approve).start()
    decision = json.loads(reader.shell(wait))
    assert (decision["decision"], bool(decision["approval"])) == ("allow", True)


def audit(reader, restore):
    for rate in [5, 6]:
        reader.capstan.api("PUT", "/org/limits", {"rate_limit_rpm": rate})
    latest = reader.capstan.api("GET", "/audit")["items"][0]["id"]
    reader.shell(restore, {"/42/": f"/{latest}/"})
    assert reader.capstan.api("GET", "/org/limits")["rate_limit_rpm"] == 5


def backup(reader, back_up, restore):
    elsewhere = {"/somewhere/else": "elsewhere"}
    reader.shell(f"mkdir elsewhere new\n{back_up}", elsewhere)
    reader.shell(f"HOME=$PWD/new\n{restore}\ncapstan token create --email admin@example.com", elsewhere)


def budgets(reader, document, reserve_and_settle):
    reader.save("PUT", "/org/limits", document)
    assert '"settled":true' in reader.shell(reserve_and_settle)


def embedding(_, excerpt, run):
    """`make test` runs the program that the excerpt is from."""
    program = (ROOT / "app/engine/examples/embed.rs").read_text()
    assert all(line in program for line in excerpt.splitlines())
    builds(run)


def exceptions(reader, document):
    reader.capstan.api("PUT", "/org/limits", {"call_caps": [REFUNDS]})
    next_year = str(datetime.now(UTC).year + 1)
    reader.save("POST", "/agents/support/exceptions", document.replace("2030", next_year))


def gates(reader, document, run):
    reader.save("PUT", "/agents/support/limits", document)
    spent = {"model": "m", "input_tokens": 50_000}
    httpx2.post(f"{reader.capstan.url}/v1/usage", json=spent, headers=bearing(reader.env["KEY"]))
    replies = reader.shell(f"{{\n{run}}} | jq -c .").splitlines()
    assert list(map(json.loads, replies)) == list(map(json.loads, re.findall(r"^# (.*)", run, re.MULTILINE)))


def gateway(reader, clients):
    add_providers(reader)
    names = f"CAPSTAN, RUNTIME_KEY = {reader.capstan.url!r}, {reader.env['KEY']!r}"
    listings = [f"print({client}.models.list().data[0].id)" for client in clients.splitlines()]
    program = "\n".join(["from anthropic import Anthropic", "from openai import OpenAI", names, *listings])
    assert reader.python(program).split() == ["house-model"] * 2


def as_claude_code(reader, server):
    """The address and headers that Claude Code makes of an entry in its settings."""
    headers = {
        name: re.sub(r"\$\{?CAPSTAN_KEY}?", reader.env["KEY"], it) for name, it in server["headers"].items()
    }
    return {"url": reader.filled_in(server["url"], {}), "headers": headers}


def hook(reader, settings, session):
    reader.capstan.api("PUT", "/org/limits", {"call_caps": [cap("Bash", 0)]})
    (entry,) = json.loads(settings)["hooks"]["PreToolUse"][0]["hooks"]
    reply = httpx2.post(**as_claude_code(reader, entry), json={"tool_name": "Bash", "tool_input": {}}).json()
    assert "0 calls to Bash" in reply["hookSpecificOutput"]["permissionDecisionReason"]
    assert re.fullmatch(r"X-Session-Id: \w+\n", reader.shell(f'{session}echo "$ANTHROPIC_CUSTOM_HEADERS"'))


def limits(reader, document):
    reader.save("PUT", "/org/limits", document)


def limits_as_code(reader, commands, file, plan, mistake):
    changes = {"https://capstan.example.com": reader.capstan.url, "=...": "=$TOKEN"}
    assert "No changes" in reader.shell(commands, changes)

    def run(verb, text):
        (reader.home / "capstan.yaml").write_text(text)
        return reader.shell(
            f"CAPSTAN_URL=$CAPSTAN CAPSTAN_TOKEN=$TOKEN capstan {verb} capstan.yaml 2>&1 || true"
        )

    assert "Applied" in run("apply", re.sub(r"tenants:.*?\n\n", "", file, flags=re.DOTALL))
    assert run("plan", file.replace("limit: 20", "limit: 10")).startswith(plan.split(", as plan")[0])
    assert mistake.split(": ", 1)[1] in run("plan", file.replace("qps: 50,", "qps: -1,"))


def mcp(reader, settings):
    with servers.serving(servers.shop([])) as url:
        reader.capstan.api("PUT", "/upstreams/stripe", {"kind": "mcp", "url": f"{url}/mcp"})
        server = as_claude_code(reader, json.loads(settings)["mcpServers"]["stripe"])
        server["headers"]["accept"] = "application/json, text/event-stream"
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        reply = httpx2.post(
            **server, json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        )
    assert '"shop"' in reply.text


def monitoring(reader, start, prometheus):
    reader.shell(f"export CAPSTAN_DATA_DIR=another\n{start}")
    (job,) = yaml.safe_load(prometheus)["scrape_configs"]
    assert (reader.home / job["authorization"]["credentials_file"]).exists()
    url = reader.filled_in(f"http://{job['static_configs'][0]['targets'][0]}/metrics", {})
    assert "capstan_decisions" in httpx2.get(url, headers=bearing(METRICS_TOKEN)).text


def notices(reader, payload, verify):
    arrived, delivery = threading.Event(), {}

    async def receive(request):
        delivery.update(request_body=await request.body(), request_headers=dict(request.headers))
        arrived.set()
        return JSONResponse({})

    with servers.serving(Starlette(routes=[Route("/", receive, methods=["POST"])])) as url:
        channel = {"kind": "webhook", "name": "Ours", "url": url, "events": ["call.held"]}
        secret = reader.capstan.api("POST", "/channels", channel)["secret"]
        held = {"tool": "stripe/refund", "hold": "Large"}
        httpx2.post(f"{reader.capstan.url}/v1/authorize", json=held, headers=bearing(reader.env["KEY"]))
        assert arrived.wait(30)
    names = delivery | {"secret": secret}
    exec(verify, names)
    assert fields_of(names["notice"]) == fields_of(json.loads(payload))


def operations(reader, start, own_postgres, own_key):
    reader.shell(f"export CAPSTAN_DATA_DIR=another\n{start}{own_key}")
    socket = f"{reader.home}/.local/share/capstan/postgres/data"
    (url,) = re.findall(r"'(postgres://.*)'", own_postgres)
    changes = {
        url: f"postgres://capstan@localhost:5432/postgres?host={socket}",
        "0.0.0.0:3000": "127.0.0.1:0",
    }
    reader.shell(own_postgres, changes | {"capstan.example.com": "localhost"})


def replay(reader, request):
    assert len(json.loads(reader.shell(request))["days"]) == 7


def reports(reader, request):
    assert json.loads(reader.shell(request))["items"] == []


def retention(reader, change):
    reader.shell(change)
    assert reader.capstan.api("GET", "/org/retention")["call_days"] == 30


def single_sign_on(reader, set_up, way_back_in):
    def describe(_):
        endpoints = {name: url for name in ["issuer", "authorization_endpoint", "token_endpoint"]}
        kinds = {"response_types_supported": ["code"], "subject_types_supported": ["public"], "keys": []}
        signing = {"jwks_uri": f"{url}/keys", "id_token_signing_alg_values_supported": ["RS256"]}
        return JSONResponse(endpoints | kinds | signing)

    with servers.serving(Starlette(routes=[Route("/{any:path}", describe)])) as url:
        assert json.loads(reader.shell(set_up, {"https://login.example.com": url}))["admin_groups"] == [
            "platform"
        ]
    assert "/welcome/" in reader.shell(way_back_in)


def tenants(reader, document, check, smoke):
    reader.save("PUT", "/quotas", document)
    reader.shell(check)
    assert reader.shell("api /v1/status/quotas?tenant_id=acme | jq .dimensions.storage.used") == "1048576\n"
    assert "storage" in reader.shell(smoke)


def traces(reader, settings):
    program = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
usage = {"gen_ai.request.model": "m", "gen_ai.usage.input_tokens": 7}
provider.get_tracer("manual").start_span("chat", attributes=usage).end()
"""
    reader.shell(f"{settings}{shlex.join([sys.executable, '-c', program])}")
    assert reader.capstan.api("GET", "/usage")["total"]["input_tokens"] == 7


def upstreams(reader, add_and_test):
    assert "It works" in reader.shell(add_and_test, {"https://api.openai.com": reader.provider, "…": "key"})
