"""`/metrics`, as Prometheus's own client reads it."""

import httpx2
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from support import servers
from support.capstan import METRICS_TOKEN, bearing, cap


def scrape(capstan):
    response = httpx2.get(f"{capstan.url}/metrics", headers=bearing(METRICS_TOKEN))
    assert response.headers["content-type"].startswith("application/openmetrics-text; version=1.0.0")
    families = text_string_to_metric_families(response.text)
    return {
        (sample.name.removeprefix("capstan_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


async def redirecting(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 307, "headers": [(b"location", b"/moved")]})
        await send({"type": "http.response.body"})


def test_traffic_moves_the_numbers_and_adds_no_series(capstan, agent):
    agent.limit(call_caps=[cap("refund", 2), cap("refund", 1) | {"id": "trial", "mode": "observe"}])
    before = scrape(capstan)
    for tool in ["refund", "refund", "refund", "search"]:
        agent.post("/v1/authorize", {"tool": tool})
    with servers.serving(redirecting) as url:
        capstan.api("PUT", "/upstreams/moved", {"kind": "mcp", "url": f"{url}/mcp"})
        agent.post("/mcp/moved", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    after = scrape(capstan)

    assert after.keys() == before.keys()
    rise = {series: after[series] - before[series] for series in after}
    assert rise["decisions_total", "allow", "none"] == 3
    assert rise["decisions_total", "block", "CALL_CAP_EXCEEDED"] == 1
    assert rise[("observed_decisions_total",)] == 1
    assert rise["decision_duration_seconds_bucket", "+Inf"] == 4
    assert rise[("batch_size_sum",)] >= rise[("commit_duration_seconds_count",)] >= 4
    assert rise["upstream_faults_total", "UPSTREAM_REDIRECTED"] == 1
