"""Peak memory of `echo-notes transcribe` on six hours of speech, against ten minutes.

The recogniser is a loopback server that answers with 150 words a minute; all else is real.

python benchmarks/long_audio.py [--hours 6]
"""

import argparse

from commands import spoken_text, workspace
from fake_provider import serve, write_speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=6)
    hours = parser.parse_args().hours
    provider, peaks = serve(), []
    with workspace() as space:
        for seconds in 600, hours * 3600:
            audio = write_speech(space.vault / f"{seconds:.0f}.flac", seconds)
            run, exported = space.transcribe(audio, **provider)
            peaks.append(run.peak_mb)
            print(
                f"{exported['duration_s']:7.0f} s  {len(spoken_text(exported).split()):6} words  "
                f"{run.peak_mb:4.0f} MB"
            )
    print(f"Ratio {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
