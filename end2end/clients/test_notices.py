"""Notices, as a receiver with the Standard Webhooks library takes them."""

import queue
import socket
import tempfile
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.requests import Request
from starlette.responses import Response

from support import servers
from support.capstan import cap, serve_from

# Longer than the lease of a server that was stopped while it sent.
PATIENCE = 60
CALL = {"tool": "shop/rückgabe", "arguments": {"card": "private"}}


def receiver(requests):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            requests.put((await request.body(), dict(request.headers)))
            await Response(status_code=204)(scope, receive, send)

    return app


def logged(capstan, wanted):
    deadline = time.monotonic() + PATIENCE
    while not wanted(delivery := capstan.api("GET", "/deliveries")["items"][0]):
        assert time.monotonic() < deadline, delivery
        time.sleep(0.1)
    return delivery


def test_notices_verify_with_the_channels_secret_and_no_other(capstan, agent):
    requests = queue.Queue()
    with servers.serving(receiver(requests)) as url:
        channel = capstan.api("POST", "/channels", {"name": "Verifier", "kind": "webhook", "url": url})
        path, webhook = f"/channels/{channel['id']}", Webhook(channel["secret"])
        try:
            agent.limit(call_caps=[cap("shop/*", 5, "ask")])
            for order in range(6):
                agent.post("/v1/authorize", CALL | {"session_id": f"c-{order}"})
            sent = [requests.get(timeout=PATIENCE) for _ in range(3)]
            notices = [webhook.verify(*request) for request in sent]
            assert [notice["type"] for notice in notices] == ["limit.nearing", "limit.reached", "call.held"]
            assert notices[2]["data"]["url"] == f"{capstan.url}/approvals/{agent.approvals()[0]['id']}"
            assert notices[2]["data"]["tool"] == CALL["tool"]
            assert not any(b"private" in body for body, _ in sent)

            renewed = Webhook(capstan.api("PUT", path, {"new_secret": True})["secret"])
            capstan.api("POST", f"{path}/test")
            test = requests.get(timeout=PATIENCE)
            assert renewed.verify(*test)["type"] == "test"
            with pytest.raises(WebhookVerificationError):
                webhook.verify(*test)
        finally:
            capstan.api("PUT", path, {"events": []})


@pytest.mark.usefixtures("capstan")
def test_a_notice_survives_a_receiver_that_is_down_and_a_restart():
    requests = queue.Queue()
    # Bound, so that the port stays the receiver's, but refusing connections until it listens.
    with tempfile.TemporaryDirectory(prefix="capstan-") as directory, socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with serve_from(directory) as first:
            secret = first.api("POST", "/channels", {"name": "Down", "kind": "webhook", "url": url})["secret"]
            first.add_agent("support").post("/v1/authorize", CALL | {"hold": "Looks risky."})
            waiting = logged(first, lambda delivery: "cannot be reached" in delivery["outcome"])

        with servers.serving(receiver(requests), listener), serve_from(directory, is_new=False) as second:
            body, headers = requests.get(timeout=PATIENCE)
            assert Webhook(secret).verify(body, headers)["type"] == "call.held"
            assert headers["webhook-id"] == waiting["id"]
            assert logged(second, lambda delivery: delivery["status"] == "delivered")["tries"] > 1
