"""The peer: faster-whisper as its README calls it, in int8 with word times and its own VAD.

python benchmarks/stock_whisper.py MODEL_FOLDER AUDIO [batched]
"""

import os
import sys

from faster_whisper import BatchedInferencePipeline, WhisperModel

if __name__ == "__main__":
    folder, audio, *mode = sys.argv[1:]
    cores = len(os.sched_getaffinity(0))
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=cores)
    recogniser = BatchedInferencePipeline(model) if mode == ["batched"] else model
    segments, _ = recogniser.transcribe(audio, vad_filter=True, word_timestamps=True)
    print("".join(segment.text for segment in segments))
