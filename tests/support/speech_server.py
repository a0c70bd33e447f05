"""The speech providers' protocols and limits. The words that come back name the upload."""

import base64
import hashlib
import io
import json
import wave

from tests.support.loopback import KEY, LoopbackServer, Response, error

MODELS = {
    "aliyun-bailian": "qwen3-asr-flash",
    "siliconflow": "FunAudioLLM/SenseVoiceSmall",
    "mosi": "moss-transcribe-diarize",
    "ollama": "gemma4:e2b",
    "ollama-chat": "gemma4:e4b-it-qat",
    "lm-studio": "whisper-1",
    "custom-openai-compatible": "whisper-1",
}
_DATA_URL = "data:audio/wav;base64,"


def audio_of(request):
    if request.path == "/api/chat":
        return base64.b64decode(request.json["messages"][-1]["images"][0], validate=True)
    if request.path.endswith("/chat/completions"):
        data = request.json["messages"][0]["content"][0]["input_audio"]["data"]
        return base64.b64decode(data.removeprefix(_DATA_URL))
    return request.form["file"]


def seconds_of(request):
    with wave.open(io.BytesIO(audio_of(request))) as audio:
        return audio.getnframes() / audio.getframerate()


def name_of(request):
    """The same for the same audio."""
    return hashlib.sha256(audio_of(request)).hexdigest()[:8]


class SpeechServer(LoopbackServer):
    purpose = "transcription"

    def __init__(self, provider="siliconflow", model=None):
        self.provider, self.model = provider, model or MODELS[provider]
        self.prefix = "/compatible-mode/v1" if provider == "aliyun-bailian" else "/v1"
        self.words = lambda request: f"We agreed to ship quokka {name_of(request)}."
        super().__init__()

    def finished(self):
        """The names of the uploads that were answered with words, repeats included."""
        return [name_of(request) for request in self.requests if request.status == 200]

    def respond(self, request):
        is_hosted = self.provider not in ("ollama", "ollama-chat", "lm-studio")
        if is_hosted and request.headers["Authorization"] != f"Bearer {KEY}":
            if self.provider == "siliconflow":
                return Response("Invalid token", 401)
            return error(401, f"Incorrect key {request.headers['Authorization']}")
        if request.path == f"{self.prefix}/models":
            return Response({"data": [{"id": self.model}]})
        if self.provider == "lm-studio":
            return error(415, "Unsupported Media Type. POST requests must use 'application/json'")
        if request.path == "/api/chat" and self.provider.startswith("ollama"):
            return self._ollama_chat(request)
        is_chat = self.provider == "aliyun-bailian"
        if request.path != self.prefix + (
            "/chat/completions" if is_chat else "/audio/transcriptions"
        ):
            return Response("404 page not found", 404)
        if (request.json["model"] if is_chat else request.form["model"].decode()) != self.model:
            return error(404, "The model does not exist", "model_not_found")
        return {
            "aliyun-bailian": self._bailian,
            "siliconflow": self._siliconflow,
            "mosi": self._mosi,
            "ollama": self._ollama,
            "custom-openai-compatible": self._openai,
        }[self.provider](request)

    def _bailian(self, request):
        messages = request.json["messages"]
        if len(messages) != 1 or len(messages[0]["content"]) != 1:
            return error(400, "The model does not support this input")
        data = messages[0]["content"][0]["input_audio"]["data"]
        if not data.startswith(_DATA_URL):
            return error(400, "The provided URL does not appear to be valid")
        if len(data) > 10_000_000:
            return error(400, "Exceeded limit on max bytes per data-uri item")
        if seconds_of(request) > 300:
            return error(400, "The audio is too long")
        choice = {"message": {"content": self.words(request)}, "finish_reason": "stop"}
        return Response({"choices": [choice]}, headers={"x-request-id": f"trace-{request.number}"})

    def _siliconflow(self, request):
        is_too_much = len(audio_of(request)) > 50_000_000 or seconds_of(request) > 3600
        if is_too_much or request.form.keys() != {"file", "model"}:
            return Response({"code": 20015, "message": "invalid parameter", "data": None}, 400)
        trace = {"x-siliconcloud-trace-id": f"trace-{request.number}"}
        return Response({"text": f"<|en|><|NEUTRAL|>🎼{self.words(request)}😊"}, headers=trace)

    def _mosi(self, request):
        if len(audio_of(request)) > 512_000_000:
            return error(413, "file too large")
        if "language" in request.form or request.form.get("response_format", b"json") != b"json":
            return error(400, "invalid parameter")
        body = {"text": self.words(request), "trace_id": f"trace-{request.number}"}
        if request.form.get("diarize") == b"true":
            middle, end = seconds_of(request) / 2, seconds_of(request)
            body["segments"] = [
                {"start": 0.0, "end": middle, "text": body["text"], "speaker": "S01"},
                {"start": middle, "end": end + 0.7, "text": "Fine by me.", "speaker": "S02"},
            ]
        return Response(body)

    def _ollama(self, request):
        if not audio_of(request).startswith(b"RIFF") or seconds_of(request) > 30:
            return error(400, "unsupported audio")
        return Response({"text": self.words(request)})

    def _ollama_chat(self, request):
        body = request.json
        if body["model"] != self.model:
            return Response({"error": f"model '{body['model']}' not found"}, 404)
        text, reason = "", "load"
        if body["messages"]:
            if not audio_of(request).startswith(b"RIFF") or seconds_of(request) > 30:
                return Response({"error": "image: unknown format"}, 500)
            text, reason = self.words(request), "stop"
            if "format" in body:
                text = json.dumps({"empty": not text, "transcription": text})
        said = {"message": {"role": "assistant", "content": text}, "done": False}
        last = said | {"done": True, "done_reason": reason}
        if body.get("stream", True):
            return Response(f"{json.dumps(said)}\n{json.dumps(last)}\n".encode())
        return Response(last)

    def _openai(self, request):
        if len(audio_of(request)) > 25_000_000:
            return error(413, "Maximum content size limit exceeded")
        body, shape = {"text": self.words(request)}, request.form.get("response_format", b"json")
        if shape == b"verbose_json":
            if self.model != "whisper-1":
                return error(400, "response_format 'verbose_json' is not compatible with it")
            body["segments"] = [{"start": 0.2, "end": seconds_of(request), "text": body["text"]}]
        return Response(body, headers={"x-request-id": f"trace-{request.number}"})
