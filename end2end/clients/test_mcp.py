"""The official `mcp` package, against its own server and the reference one."""

import pytest

from support.capstan import cap
from support.mcp_client import CURRENT, WITH_SESSIONS, connect, text_of

pytestmark = pytest.mark.anyio

each_revision = pytest.mark.parametrize("revision", [CURRENT, WITH_SESSIONS])


def on_first_progress(act, seen):
    """Capstan's first notification says that the call is held."""

    async def callback(progress, _total, _message):
        seen.append(progress)
        if len(seen) == 1:
            act()

    return callback


@each_revision
async def test_calls_run_up_to_the_cap_and_the_next_is_an_error_for_the_model(agent, refunded, revision):
    agent.limit(call_caps=[cap("shop/refund", 2)])
    async with connect(agent, "shop", revision) as client:
        assert client.protocol_version == revision
        assert [tool.name for tool in (await client.list_tools()).tools] == ["refund"]
        results = [await client.call_tool("refund", {"order": order}) for order in (1, 2, 3)]
    assert [result.is_error for result in results] == [False, False, True]
    assert text_of(results[0]) == "Refunded 1"
    assert "shop/refund" in text_of(results[2])
    assert refunded == [1, 2]


@each_revision
async def test_a_held_call_waits_with_progress_and_runs_when_approved(agent, refunded, revision):
    agent.limit(call_caps=[cap("shop/refund", 0, "ask")])

    def approve():
        assert refunded == []
        agent.answer("approve")

    async with connect(agent, "shop", revision) as client:
        result = await client.call_tool(
            "refund", {"order": 7}, progress_callback=on_first_progress(approve, [])
        )
    assert (text_of(result), refunded) == ("Refunded 7", [7])


@each_revision
async def test_a_denied_call_brings_the_note_and_does_not_run(agent, refunded, revision):
    agent.limit(call_caps=[cap("shop/refund", 0, "ask")])
    deny = on_first_progress(lambda: agent.answer("deny", note="Offer a voucher"), [])
    async with connect(agent, "shop", revision) as client:
        result = await client.call_tool("refund", {"order": 7}, progress_callback=deny)
    assert (result.is_error, refunded) == (True, [])
    assert "Offer a voucher" in text_of(result)


@pytest.mark.usefixtures("everything")
async def test_a_client_falls_back_to_sessions_and_the_rest_of_the_protocol_passes_through(agent):
    async with connect(agent, "everything", CURRENT) as client:
        assert client.protocol_version == WITH_SESSIONS
        assert "5" in text_of(await client.call_tool("get-sum", {"a": 2, "b": 3}))
        resource = (await client.list_resources()).resources[0]
        assert (await client.read_resource(resource.uri)).contents
        assert (await client.get_prompt("simple-prompt")).messages
    assert agent.totals()["calls"] == 1


@pytest.mark.usefixtures("everything")
async def test_each_session_is_a_conversation(agent):
    agent.limit(call_caps=[cap("everything/echo", 1) | {"window": "conversation"}])
    for _ in range(2):
        async with connect(agent, "everything", WITH_SESSIONS) as client:
            results = [await client.call_tool("echo", {"message": word}) for word in ("one", "two")]
        assert [result.is_error for result in results] == [False, True]


@pytest.mark.usefixtures("everything")
async def test_a_tools_own_progress_follows_that_of_the_wait_and_keeps_rising(agent):
    agent.limit(call_caps=[cap("everything/*", 0, "ask")])
    seen = []
    approve = on_first_progress(lambda: agent.answer("approve"), seen)
    async with connect(agent, "everything", WITH_SESSIONS) as client:
        steps = {"duration": 0.3, "steps": 3}
        result = await client.call_tool("trigger-long-running-operation", steps, progress_callback=approve)
    assert "completed" in text_of(result)
    assert len(seen) >= 3
    assert seen == sorted(set(seen))
