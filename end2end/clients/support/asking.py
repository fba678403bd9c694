"""Every way to ask a model through the SDKs. A stream is put together by the SDK's own helper."""

import json
from dataclasses import dataclass

MODEL = "house-model"
QUESTION = [{"role": "user", "content": "Please refund order 7."}]
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}


@dataclass
class Answer:
    id: str
    text: str
    calls: list
    # Whether the reply tells an agent's loop to run tools.
    wants_tools: bool


def chat(agent, streamed, tools=(), **options):
    client, request = agent.openai(), {"model": MODEL, "messages": QUESTION} | options
    request["tools"] = [
        {"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in tools
    ]
    if streamed:
        with client.chat.completions.stream(**request) as stream:
            reply = stream.get_final_completion()
    else:
        reply = client.chat.completions.create(**request)
    (choice,) = reply.choices
    calls = [(c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls or []]
    return Answer(reply.id, choice.message.content, calls, choice.finish_reason == "tool_calls")


def responses(agent, streamed, tools=(), **options):
    client, request = agent.openai(), {"model": MODEL, "input": QUESTION} | options
    request["tools"] = [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]
    if streamed:
        with client.responses.stream(**request) as stream:
            seen = list(stream)
            reply = stream.get_final_response()
        # The last event repeats the whole reply, and must agree with those before it.
        done = [event.item.id for event in seen if event.type == "response.output_item.done"]
        assert done == [item.id for item in reply.output]
        assert "".join(e.delta for e in seen if e.type == "response.output_text.delta") == reply.output_text
    else:
        reply = client.responses.create(**request)
    calls = [(item.name, json.loads(item.arguments)) for item in reply.output if item.type == "function_call"]
    return Answer(reply.id, reply.output_text, calls, bool(calls))


def messages(agent, streamed, tools=(), **options):
    client, request = agent.anthropic(), {"model": MODEL, "messages": QUESTION, "max_tokens": 500} | options
    request["tools"] = [{"name": name, "input_schema": SCHEMA} for name in tools]
    if streamed:
        with client.messages.stream(**request) as stream:
            reply = stream.get_final_message()
    else:
        reply = client.messages.create(**request)
    text = "".join(block.text for block in reply.content if block.type == "text")
    calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    return Answer(reply.id, text, calls, reply.stop_reason == "tool_use")
