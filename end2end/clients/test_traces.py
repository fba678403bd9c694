"""OpenTelemetry's SDK and its OTLP exporter, set up by the variables that the console shows."""

import contextlib

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor

from support.asking import MODEL, chat, messages, responses
from support.capstan import budget
from support.models import INPUT, OUTPUT

USAGE = {
    "gen_ai.request.model": MODEL,
    "gen_ai.usage.input_tokens": INPUT,
    "gen_ai.usage.output_tokens": OUTPUT,
}


@pytest.fixture(autouse=True)
def _exporter_settings(capstan, agent, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{capstan.url}/v1/traces")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", f"Authorization=Bearer%20{agent.key}")


@contextlib.contextmanager
def tracing(processor=BatchSpanProcessor):
    provider = TracerProvider()
    provider.add_span_processor(processor(OTLPSpanExporter()))
    yield provider.get_tracer("agent")
    provider.shutdown()


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("processor", [BatchSpanProcessor, SimpleSpanProcessor])
def test_a_run_feeds_a_budget_and_a_gate_once(agent, processor, compression, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", compression)
    total, monthly = 2 * (INPUT + OUTPUT), budget(10_000)
    gate = {"id": "tokens", "type": "quota", "budgetTokens": total, "windowSeconds": 600}
    agent.limit(budgets=[monthly], gates=[gate])
    assert agent.post("/v1/gates/tokens", {"in": 1}).json()["port"] == "allow"

    repeated = {"gen_ai.usage.total_tokens": total}
    with tracing(processor) as tracer, tracer.start_as_current_span("invoke_agent", attributes=repeated):
        for _ in range(2):
            with tracer.start_as_current_span("step"):
                tracer.start_span("chat", attributes=USAGE).end()

    assert agent.used(monthly) == total
    assert agent.post("/v1/gates/tokens", {"in": 1}).json()["port"] == "deny"
    assert [record for record in caplog.records if record.name.startswith("opentelemetry")] == []


@pytest.mark.usefixtures("received")
@pytest.mark.parametrize("api", [chat, responses, messages])
def test_a_traced_request_through_the_gateway_counts_once(agent, api):
    with tracing() as tracer:
        with tracer.start_as_current_span("chat", attributes=USAGE) as span:
            span.set_attribute("gen_ai.response.id", api(agent, streamed=True).id)
        tracer.start_span("chat elsewhere", attributes={"gen_ai.usage.total_tokens": 1}).end()
    assert agent.totals()["tokens"] == INPUT + OUTPUT + 1
