"""The official `openai` and `anthropic` packages."""

import dataclasses
import functools

import anthropic
import openai
import pytest

from support.asking import MODEL, QUESTION, chat, messages, responses
from support.capstan import budget, cap
from support.models import ARGUMENTS, CACHED, INPUT, OUTPUT, PROVIDER_KEY, TEXT

pytestmark = pytest.mark.usefixtures("received")

every_way = pytest.mark.parametrize(
    "ask",
    [
        pytest.param(functools.partial(api, streamed=streamed), id=f"{api.__name__}-{way}")
        for api in (chat, responses, messages)
        for streamed, way in [(False, "whole"), (True, "streamed")]
    ],
)
each_sdk = pytest.mark.parametrize(("api", "sdk"), [(chat, openai), (messages, anthropic)])


@every_way
def test_a_reply_passes_through_and_is_charged_what_it_used(agent, ask, received):
    monthly = budget(100_000)
    agent.limit(budgets=[monthly])
    answer = ask(agent, tools=["lookup"], extra_body={"new_field": 1})
    assert (answer.text, answer.calls) == (TEXT, [("lookup", ARGUMENTS)])
    assert agent.used(monthly) == INPUT + OUTPUT
    assert agent.totals()["cache_read_tokens"] == CACHED
    ((headers, body),) = received
    assert body["new_field"] == 1
    assert PROVIDER_KEY in headers.get("x-api-key", headers.get("authorization"))
    assert agent.key not in str(headers)


@every_way
@pytest.mark.parametrize("tools", [["refund", "lookup"], ["lookup", "refund"]], ids="-".join)
def test_a_refused_tool_call_becomes_a_sentence_and_its_sibling_stays(agent, ask, tools):
    lookups = cap("lookup", 5)
    agent.limit(call_caps=[cap("refund", 0), lookups])
    answer = ask(agent, tools=tools)
    assert (answer.calls, answer.wants_tools) == ([("lookup", ARGUMENTS)], True)
    assert answer.text.startswith(TEXT)
    assert "refund" in answer.text
    assert agent.used(lookups) == 1


@every_way
def test_a_reply_whose_only_tool_call_is_refused_ends_the_turn(agent, ask):
    agent.limit(call_caps=[cap("refund", 0)])
    answer = ask(agent, tools=["refund"])
    assert (answer.calls, answer.wants_tools) == ([], False)
    assert "refund" in answer.text


@each_sdk
def test_a_client_backs_off_and_then_succeeds_on_a_rate_limit(capstan, agent, api, sdk, received):
    capstan.api("PUT", f"/tenants/{agent.name}", {"quota": {"qps": 1}})
    # On a busy machine a whole window may pass between two requests.
    while not agent.totals()["blocked"] and len(received) < 10:
        assert api(agent, streamed=False).text == TEXT
    totals = agent.totals()
    assert (totals["blocked"], totals["allowed"]) == (1, len(received))


@each_sdk
@pytest.mark.parametrize("streamed", [False, True])
def test_a_client_raises_at_once_on_a_spent_budget(agent, api, sdk, streamed, received):
    agent.limit(budgets=[budget(10_000)])
    agent.post("/v1/usage", {"model": MODEL, "input_tokens": 10_000}).raise_for_status()
    with pytest.raises(sdk.RateLimitError, match="10k tokens a month"):
        api(agent, streamed)
    assert agent.totals()["calls"] == 1
    assert received == []


@each_sdk
def test_a_wrong_key_and_a_pause_raise_the_sdks_own_errors(capstan, agent, api, sdk, received):
    with pytest.raises(sdk.AuthenticationError):
        api(dataclasses.replace(agent, key="not-a-key"), streamed=False)
    capstan.api("POST", f"/agents/{agent.name}/pause")
    with pytest.raises(sdk.PermissionDeniedError, match="paused"):
        api(agent, streamed=False)
    assert received == []


@pytest.mark.parametrize("asked", [False, True])
def test_a_chat_stream_has_a_usage_chunk_only_if_the_client_asked(agent, asked):
    options = {"stream_options": {"include_usage": True}} if asked else {}
    chunks = list(
        agent.openai().chat.completions.create(model=MODEL, messages=QUESTION, stream=True, **options)
    )
    assert [chunk.usage.total_tokens for chunk in chunks if not chunk.choices] == [INPUT + OUTPUT] * asked
    assert agent.totals()["tokens"] == INPUT + OUTPUT


def test_embeddings_are_charged_and_counting_and_listing_are_free(agent):
    assert agent.openai().embeddings.create(model=MODEL, input="order").data[0].embedding == [0.5, -0.25]
    assert agent.anthropic().messages.count_tokens(model=MODEL, messages=QUESTION).input_tokens == INPUT
    assert [model.id for model in agent.openai().models.list()] == [MODEL]
    assert agent.totals()["tokens"] == INPUT
