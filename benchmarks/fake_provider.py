"""A speech provider on loopback that answers with 150 words a minute, and long speech for it."""

import json
import random
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import av
import numpy as np
from corpus import read_clips

from echo_notes.audio.decode import SAMPLE_RATE

CLIPS = read_clips("speech-en", "librispeech-other")
WORDS = " ".join(reference for _, reference in CLIPS).split()


def serve(wait_per_minute_s: float = 0) -> dict[str, str]:
    """Start the provider, and return the settings that choose it."""

    class Recogniser(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            seconds = len(self.rfile.read(int(self.headers["Content-Length"]))) / 2 / SAMPLE_RATE
            time.sleep(wait_per_minute_s * seconds / 60)
            said = (" ".join(random.choices(WORDS, k=10)) + "." for _ in range(round(seconds / 4)))
            body = json.dumps({"text": " ".join(said) or "Yes."}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Recogniser)
    Thread(target=server.serve_forever, daemon=True).start()
    return {
        "transcription__provider": "custom-openai-compatible",
        "transcription__base_url": f"http://127.0.0.1:{server.server_port}/v1",
        "transcription__model": "fake",
    }


def write_speech(path: Path, seconds: float) -> Path:
    """The clips over and over, with no long pause that could be skipped."""
    samples = np.concatenate([samples for samples, _ in CLIPS])
    with av.open(path, "w") as file:
        stream = file.add_stream("flac", SAMPLE_RATE, layout="mono")
        for start in range(0, total := int(seconds * SAMPLE_RATE), len(samples)):
            frame = av.AudioFrame.from_ndarray(samples[None, : total - start], "flt", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
