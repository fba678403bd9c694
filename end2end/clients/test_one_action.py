"""A coding tool's call passes three checkpoints: the model's reply, the hook, and the MCP route."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.asking import chat, messages
from support.capstan import cap
from support.mcp_client import connect, text_of

TOOL = "mcp__shop__refund"
CONVERSATION = "c-1"
HEADERS = {"X-Session-Id": CONVERSATION}


@pytest.mark.anyio
@pytest.mark.usefixtures("received")
@pytest.mark.parametrize("api", [chat, messages])
async def test_a_call_proposed_then_hooked_then_run_takes_one_slot_and_one_approval(agent, refunded, api):
    only_one = cap("shop/*", 1)
    agent.limit(call_caps=[cap("shop/refund", 0, "ask"), only_one])

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(api, agent, streamed=True, tools=[TOOL], extra_headers=HEADERS)
        while not (asking.done() or agent.approvals(status="pending")):
            time.sleep(0.02)
        agent.answer("approve")
        ((tool, arguments),) = asking.result().calls

    event = {"hook_event_name": "PreToolUse", "session_id": CONVERSATION, "tool_use_id": "toolu_1"}
    hooked = agent.post("/v1/hooks/claude-code", event | {"tool_name": tool, "tool_input": arguments})
    assert (hooked.status_code, hooked.text) == (200, "")

    async with connect(agent, "shop", headers=HEADERS) as client:
        assert text_of(await client.call_tool("refund", arguments)) == "Refunded 7"
        assert (await client.call_tool("refund", arguments)).is_error
    assert (refunded, agent.used(only_one), len(agent.approvals())) == ([7], 1, 1)
