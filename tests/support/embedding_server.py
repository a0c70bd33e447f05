"""An OpenAI-compatible embeddings route, with the strictest known limit on a batch."""

import zlib

from tests.support.loopback import KEY, LoopbackServer, Response, error


class EmbeddingServer(LoopbackServer):
    """A vector counts a text's first four letters of each word, so word forms are alike."""

    purpose, provider, model, prefix = "embedding", "aliyun-bailian", "text-embedding-v4", "/v1"

    def texts(self):
        return [text for r in self.requests if r.status == 200 for text in r.json["input"]]

    def respond(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return error(401, "Incorrect API key provided")
        if request.path != "/v1/embeddings" or request.json["model"] != self.model:
            return error(404, "Not found")
        if len(texts := request.json["input"]) > 10 or not all(texts):
            return error(400, "batch size is invalid")
        rows = [{"index": n, "embedding": _vector(text)} for n, text in enumerate(texts)]
        return Response({"data": rows[::-1]})


def _vector(text):
    vector = [0.0] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word[:4].encode()) % 64] += 1
    return vector
