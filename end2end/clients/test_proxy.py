"""Behind nginx, which ends TLS with the configuration that is shipped."""

import json
import socket
import ssl
import subprocess
import threading

import anyio
import httpx2
import openai
import pytest
from starlette.responses import StreamingResponse

from support import servers
from support.capstan import ADMIN, ROOT, bearing, cap, process, serve

CERTIFICATE = (
    "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=capstan -addext subjectAltName=IP:127.0.0.1"
)
BUFFERS = " ".join(
    f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
)


@pytest.fixture(scope="module")
def proxied(own_settings, tmp_path_factory):
    """An installation, and a client that reaches it through nginx."""
    home = tmp_path_factory.mktemp("nginx")
    files = ["-keyout", "privkey.pem", "-out", "fullchain.pem"]
    subprocess.run(["openssl", *CERTIFICATE.split(), *files], cwd=home, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    with serve(CAPSTAN_PUBLIC_URL=f"https://{address}") as capstan:
        site = (ROOT / "server/capstan/deploy/nginx.conf").read_text()
        site = site.replace("127.0.0.1:3000", capstan.url.removeprefix("http://"))
        site = site.replace("listen 443", f"listen {address}").replace("/etc/ssl/capstan", str(home))
        main = "daemon off; master_process off; pid pid; events {}"
        (home / "nginx.conf").write_text(f"{main} http {{ access_log access.log; {BUFFERS}\n{site} }}")
        trust = ssl.create_default_context(cafile=home / "fullchain.pem")
        # The retries wait for nginx to listen.
        transport = httpx2.HTTPTransport(verify=trust, retries=6)
        with (
            process("nginx", "-p", home, "-c", "nginx.conf", "-e", "stderr"),
            httpx2.Client(base_url=f"https://{address}", transport=transport, timeout=30) as client,
        ):
            yield capstan, client, home / "access.log"


def test_a_browser_signs_in_saves_and_sees_a_count_move(proxied):
    capstan, browser, log = proxied
    agent, origin = capstan.add_agent("live"), {"origin": str(browser.base_url).rstrip("/")}
    link = capstan.api("POST", f"/people/{ADMIN}/link")["url"]
    secret = link.split("/")[-1]
    assert browser.get(link).status_code == 200
    signed_in = browser.post(
        "/api/session/link", json={"secret": secret, "password": "long enough a password"}
    )
    assert "Secure" in signed_in.headers["set-cookie"]

    limits = {"call_caps": [cap("refund", 5)]}
    assert browser.put("/api/agents/live/limits", json=limits, headers=origin).status_code == 200
    assert browser.put(
        "/api/agents/live/limits", json={}, headers={"origin": "https://other.example"}
    ).is_error
    with browser.stream("GET", "/api/live?agent=live") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        counts = (event["agent"]["effective"][0]["used"] for event in events if "agent" in event)
        assert next(counts) == 0
        browser.post("/v1/authorize", json={"tool": "refund"}, headers=bearing(agent.key)).raise_for_status()
        assert next(count for count in counts if count) == 1
    assert "/api/session/link" in log.read_text()
    assert secret not in log.read_text()


def test_a_large_prompt_passes_and_its_stream_arrives_as_it_is_written(proxied):
    capstan, client, _ = proxied
    first_arrived = threading.Event()

    async def chunks():
        for text in ["one", "two"]:
            yield f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': text}}]})}\n\n"
            assert await anyio.to_thread.run_sync(first_arrived.wait, 20)
        yield "data: [DONE]\n\n"

    async def model(scope, receive, send):
        while scope["type"] == "http" and (await receive()).get("more_body"):
            pass
        if scope["type"] == "http":
            await StreamingResponse(chunks(), media_type="text/event-stream")(scope, receive, send)

    with servers.serving(model) as url:
        capstan.api("PUT", "/upstreams/openai", {"kind": "openai", "url": url})
        base_url, key = client.base_url.join("/gateway/openai/v1"), capstan.add_agent("streams").key
        chat = openai.OpenAI(base_url=str(base_url), api_key=key, http_client=client, max_retries=0).chat
        texts = []
        for chunk in chat.completions.create(
            model="m", messages=[{"role": "user", "content": "x" * (2 << 20)}], stream=True
        ):
            texts.append(chunk.choices[0].delta.content)
            first_arrived.set()
    assert texts == ["one", "two"]
