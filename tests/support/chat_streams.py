"""A whole reply of each chat protocol as the server-sent events that would have carried it."""

import json
import re


def stream(body, before_piece):
    def pieces(text):
        for number, piece in enumerate(re.findall(r"</?think>|[^<]{1,7}|<", text)):
            before_piece(number)
            yield piece

    kind = body.get("object") or body["type"]
    events = {"chat.completion": _completion, "response": _response, "message": _message}[kind]
    for number, event in enumerate(events(body, pieces)):
        name = f"event: {event['type']}\n" if "type" in event else ""
        order = {"sequence_number": number} if kind == "response" else {}
        yield f"{name}data: {json.dumps(event | order)}\n\n".encode()
    if kind == "chat.completion":
        yield b"data: [DONE]\n\n"


def _completion(body, pieces):
    def chunk(ending=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}

    head = body | {"object": "chat.completion.chunk", "usage": None}
    [choice] = body["choices"]
    yield chunk(role="assistant")
    yield from (chunk(content=piece) for piece in pieces(choice["message"]["content"] or ""))
    for call in choice["message"].get("tool_calls", ()):
        function = call["function"]
        yield chunk(tool_calls=[call | {"index": 0, "function": function | {"arguments": ""}}])
        for piece in pieces(function["arguments"]):
            yield chunk(tool_calls=[{"index": 0, "function": {"arguments": piece}}])
    yield chunk(choice["finish_reason"])
    yield head | {"choices": [], "usage": body["usage"]}


def _response(body, pieces):
    [item] = body["output"]
    place = {"output_index": 0, "item_id": item["id"]}
    begun = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield {"type": "response.created", "response": body | begun}
    if item["type"] == "function_call":
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}} | place
        for piece in pieces(item["arguments"]):
            yield {"type": "response.function_call_arguments.delta", "delta": piece} | place
    else:
        yield {"type": "response.output_item.added", "item": item | {"content": []}} | place
        place |= {"content_index": 0, "logprobs": []}
        for piece in pieces(item["content"][0]["text"]):
            yield {"type": "response.output_text.delta", "delta": piece} | place
    yield {"type": "response.output_item.done", "item": item, "output_index": 0}
    yield {"type": f"response.{body['status']}", "response": body}


def _message(body, pieces):
    [block] = body["content"]
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None}}
    if block["type"] == "text":
        empty, kind, key, whole = {"text": ""}, "text_delta", "text", block["text"]
    else:
        empty, kind, key = {"input": {}}, "input_json_delta", "partial_json"
        whole = json.dumps(block["input"])
    yield {"type": "content_block_start", "index": 0, "content_block": block | empty}
    for piece in pieces(whole):
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: piece}}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": body["stop_reason"]}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}
