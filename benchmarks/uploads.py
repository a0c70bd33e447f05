"""An hour of speech against a slow provider, with four uploads at once and with one.

python benchmarks/uploads.py [--wait SECONDS_PER_MINUTE_OF_AUDIO]
"""

import argparse

from commands import workspace
from fake_provider import serve, write_speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=2)
    provider, times = serve(parser.parse_args().wait), []
    with workspace() as space:
        audio = write_speech(space.vault / "hour.flac", 3600)
        for workers in "1", "4":
            run, _ = space.transcribe(audio, transcription__workers=workers, **provider)
            times.append(run.wall_s)
            print(f"{workers} at once  {run.wall_s:6.1f} s  {run.peak_mb:4.0f} MB")
    print(f"Ratio {times[0] / times[1]:.2f}")


if __name__ == "__main__":
    main()
