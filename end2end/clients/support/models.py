"""A model server that speaks for both providers.

It says TEXT, and calls every tool that it is offered with ARGUMENTS. Of 100 input tokens, 80 are cached.
"""

import json
import uuid

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

PROVIDER_KEY = "provider-key-0123456789"
TEXT = "Grüße, one moment."
ARGUMENTS = {"order": 7}
INPUT, CACHED, OUTPUT = 100, 80, 20


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def events(payloads, end=""):
    names = [f"event: {payload['type']}\n" if "type" in payload else "" for payload in payloads]
    lines = [f"{name}data: {json.dumps(payload)}\n\n" for name, payload in zip(names, payloads, strict=True)]
    return Response("".join(lines) + end, media_type="text/event-stream")


def chat(body):
    head = {"id": new_id("chatcmpl"), "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
    functions = [{"name": t["function"]["name"], "arguments": json.dumps(ARGUMENTS)} for t in body["tools"]]
    calls = [{"id": new_id("call"), "type": "function", "function": function} for function in functions]
    finish = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    if not body.get("stream"):
        message = {"role": "assistant", "content": TEXT} | ({"tool_calls": calls} if calls else {})
        return head | {
            "object": "chat.completion",
            "choices": [finish | {"message": message}],
            "usage": usage,
        }

    deltas = [{"role": "assistant", "content": ""}] + [{"content": part} for part in halves(TEXT)]
    for index, call in enumerate(calls):
        parts = [call | {"function": call["function"] | {"arguments": ""}}]
        parts += [{"function": {"arguments": part}} for part in halves(call["function"]["arguments"])]
        deltas += [{"tool_calls": [{"index": index} | part]} for part in parts]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    chunks = [{"choices": [choice]} for choice in [*choices, finish | {"delta": {}}]]
    if body.get("stream_options", {}).get("include_usage"):
        chunks = [chunk | {"usage": None} for chunk in chunks] + [{"choices": [], "usage": usage}]
    return events([head | {"object": "chat.completion.chunk"} | c for c in chunks], "data: [DONE]\n\n")


def responses(body):
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": [part]}
    call = {"type": "function_call", "arguments": json.dumps(ARGUMENTS)}
    calls = [call | {"id": new_id("fc"), "call_id": new_id("call"), "name": t["name"]} for t in body["tools"]]
    output = [item | {"status": "completed"} for item in [message, *calls]]
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED}
    response = {"id": new_id("resp"), "object": "response", "created_at": 1, "model": body["model"]}
    response |= {"status": "completed", "output": output, "usage": usage}
    if not body.get("stream"):
        return response

    steps = [("created", {"response": response | {"status": "in_progress", "output": [], "usage": None}})]
    for index, item in enumerate(output):
        at = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            empty, at = {"content": []}, at | {"content_index": 0}
            inner = [("content_part.added", {"part": part | {"text": ""}})]
            inner += [("output_text.delta", {"delta": half, "logprobs": []}) for half in halves(TEXT)]
            inner += [
                ("output_text.done", {"text": TEXT, "logprobs": []}),
                ("content_part.done", {"part": part}),
            ]
        else:
            empty = {"arguments": ""}
            inner = [("function_call_arguments.delta", {"delta": half}) for half in halves(item["arguments"])]
            inner += [
                ("function_call_arguments.done", {"arguments": item["arguments"], "name": item["name"]})
            ]
        begun = item | empty | {"status": "in_progress"}
        steps += [("output_item.added", {"output_index": index, "item": begun})]
        steps += [(name, at | fields) for name, fields in inner]
        steps += [("output_item.done", {"output_index": index, "item": item})]
    steps += [("completed", {"response": response})]
    return events(
        [{"type": f"response.{name}", "sequence_number": n} | s for n, (name, s) in enumerate(steps)]
    )


def messages(body):
    call = {"type": "tool_use", "input": ARGUMENTS}
    calls = [call | {"id": new_id("toolu"), "name": tool["name"]} for tool in body["tools"]]
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    content = [{"type": "text", "text": TEXT}, *calls]
    if not body.get("stream"):
        return message | stop | {"content": content, "usage": usage}

    begun = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    steps = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(content):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": half} for half in halves(TEXT)]
        else:
            parts = ["", *halves(json.dumps(ARGUMENTS))]
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in parts]
        steps += [{"type": "content_block_start", "index": index, "content_block": block | empty}]
        steps += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        steps += [{"type": "content_block_stop", "index": index}]
    steps += [{"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}}]
    return events([*steps, {"type": "message_stop"}])


def embeddings(body):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5, -0.25]}]
    usage = {"prompt_tokens": INPUT, "total_tokens": INPUT}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def app(received):
    """Adds the headers and body of each request to `received`."""

    def route(path, answer, method="POST"):
        async def endpoint(request):
            body = json.loads(await request.body() or "{}")
            received.append((request.headers, body))
            reply = answer({"tools": []} | body)
            return reply if isinstance(reply, Response) else JSONResponse(reply)

        return Route(f"/v1/{path}", endpoint, methods=[method])

    return Starlette(
        routes=[
            route("chat/completions", chat),
            route("responses", responses),
            route("embeddings", embeddings),
            route("messages", messages),
            route("messages/count_tokens", lambda _: {"input_tokens": INPUT}),
            route("models", lambda _: {"object": "list", "data": [{"id": "house-model"}]}, "GET"),
        ]
    )
