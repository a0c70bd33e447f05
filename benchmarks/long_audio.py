"""Peak memory of `echo-notes transcribe` on six hours of speech, against ten minutes.

The recogniser is a loopback server that answers with 150 words a minute; all else is real.

python benchmarks/long_audio.py [--hours 6]
"""

import argparse
import json
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import av
import numpy as np
from commands import spoken_text, workspace
from corpus import read_clips

from echo_notes.audio.decode import SAMPLE_RATE

CLIPS = read_clips("speech-en", "librispeech-other")
WORDS = " ".join(reference for _, reference in CLIPS).split()


class Recogniser(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        seconds = len(self.rfile.read(int(self.headers["Content-Length"]))) / 2 / SAMPLE_RATE
        sentences = (" ".join(random.choices(WORDS, k=10)) + "." for _ in range(round(seconds / 4)))
        body = json.dumps({"text": " ".join(sentences) or "Yes."}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=6)
    hours = parser.parse_args().hours
    server = ThreadingHTTPServer(("127.0.0.1", 0), Recogniser)
    Thread(target=server.serve_forever, daemon=True).start()
    peaks = []
    with workspace() as space:
        for seconds in 600, hours * 3600:
            run, exported = space.transcribe(
                write_speech(space.vault / f"{seconds:.0f}.flac", seconds),
                transcription__provider="custom-openai-compatible",
                transcription__base_url=f"http://127.0.0.1:{server.server_port}/v1",
                transcription__model="fake",
            )
            peaks.append(run.peak_mb)
            print(
                f"{exported['duration_s']:7.0f} s  {len(spoken_text(exported).split()):6} words  "
                f"{run.peak_mb:4.0f} MB"
            )
    print(f"Ratio {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
