"""Chat Completions, OpenAI Responses and Anthropic Messages, with the vendors' refusals."""

import json

from tests.support.loopback import KEY, LoopbackServer, Response, error

_ROUTES = {"openai-official": "/v1/responses", "anthropic": "/v1/messages"}
_REFUSED_FORMATS = {
    "deepseek": ("json_schema", "This response_format type is unavailable now"),
    "lm-studio": ("json_object", "'response_format.type' must be 'json_schema' or 'text'"),
    "volcengine-agentplan": ("json_schema", "`response_format` is not supported by this model"),
}
_BYTES_PER_TOKEN = 4


def prompt_of(request):
    """The instructions and the material of a request in any of the three protocols."""
    body = request.json
    turns = body.get("messages") or body["input"]
    system = [body.get("system") or body.get("instructions") or ""]
    system += [turn["content"] for turn in turns if turn["role"] in ("system", "developer")]
    return _text(system), _text([turn["content"] for turn in turns if turn["role"] == "user"])


def _text(content):
    if isinstance(content, list):
        return "".join(map(_text, content))
    return content["text"] if isinstance(content, dict) else content


def copy_decisions(instructions, material):
    """Minutes as a faithful model would write them: each sentence that says "decided"."""
    if material.startswith("{"):
        return {"lines": [json.loads(line) for line in material.splitlines()]}
    said = (line.partition(": ")[2] for line in material.splitlines() if "decided" in line)
    return {"lines": [{"section": "Decisions", "quote": text, "text": text} for text in said]}


class ChatServer(LoopbackServer):
    """`answer(instructions, material)` gives the model's text, or data to send as JSON."""

    purpose, model, prefix = "analysis", "test-model", "/v1"

    def __init__(self, provider="custom-openai-compatible", answer=copy_decisions, tokens=32_768):
        self.provider, self.answer, self.context_tokens = provider, answer, tokens
        self.is_cut_off = False
        super().__init__()

    def finished(self):
        """The material of each request that was answered, repeats included."""
        return [prompt_of(request)[1] for request in self.requests if request.status == 200]

    def respond(self, request):
        if refusal := self._refuse_caller(request):
            return refusal
        path = request.path.partition("?")[0]
        if path == "/v1/models" and self.provider != "volcengine-agentplan":
            return Response({"data": [{"id": self.model}, {"id": "other-model"}]})
        if path != _ROUTES.get(self.provider, "/v1/chat/completions"):
            return error(404, "Not found")
        if refusal := self._refuse_body(request):
            return refusal
        instructions, material = prompt_of(request)
        room = self.context_tokens * _BYTES_PER_TOKEN
        if len((instructions + material).encode()) > room:
            if self.provider != "ollama":
                return error(400, "This exceeds the model's maximum context length")
            instructions, material = "", material[-room // 2 :]  # and Ollama says nothing
        text = self.answer(instructions, material)
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        shape = {"/v1/responses": self._response, "/v1/messages": self._message}
        tokens = len((instructions + material).encode()) // _BYTES_PER_TOKEN
        body = shape.get(path, self._completion)(text, tokens)
        return Response(body | {"id": f"trace-{request.number}", "model": self.model})

    def _refuse_caller(self, request):
        if self.provider == "anthropic":
            if not request.headers["anthropic-version"]:
                return error(400, "anthropic-version: header is required")
            given = request.headers["x-api-key"]
        else:
            given = str(request.headers["Authorization"]).removeprefix("Bearer ")
        if given != KEY and self.provider not in ("ollama", "lm-studio"):
            return error(401, f"Incorrect API key provided: {given}", "invalid_api_key")
        return None

    def _refuse_body(self, request):
        body = request.json
        shape = body.get("response_format", {}).get("type")
        refused, message = _REFUSED_FORMATS.get(self.provider, ("", ""))
        if body["model"] != self.model:
            return error(404, f"The model `{body['model']}` does not exist", "model_not_found")
        if shape == refused:
            return error(400, message)
        if shape == "json_object" and "json" not in "".join(prompt_of(request)).lower():
            return error(400, "'messages' must contain the word 'json' in some form")
        if self.provider == "kimi" and "temperature" in body:
            return error(400, "invalid temperature")
        if self.provider == "anthropic":
            budget = body.get("thinking", {}).get("budget_tokens", 0)
            if body.get("max_tokens", 0) <= budget:
                return error(400, "max_tokens must be greater than thinking.budget_tokens")
        if any(turn["role"] == "developer" for turn in body.get("messages", ())):
            return error(400, "invalid role")
        return None

    def _completion(self, text, tokens):
        text = f"<think>First, {{}} the task.</think>{text}" if self.provider == "minimax" else text
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "length" if self.is_cut_off else "stop",
        }
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}

    def _response(self, text, tokens):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": "m", "role": "assistant", "content": content}
        return {
            "object": "response",
            "created_at": 1,
            "status": "incomplete" if self.is_cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if self.is_cut_off else None,
            "output": [message | {"status": "completed"}],
            "usage": {
                "input_tokens": tokens,
                "output_tokens": 1,
                "total_tokens": tokens + 1,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def _message(self, text, tokens):
        return {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "max_tokens" if self.is_cut_off else "end_turn",
            "usage": {"input_tokens": tokens, "output_tokens": 1},
        }
