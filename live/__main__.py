"""`python -m live ACTION [SESSION]`, as `echo_notes.recording.capture.control` runs it.

The one reply is a line of JSON on standard output. After it, the process is on its own.
"""

import os
import sys

import orjson

from echo_notes.core.errors import explain
from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.capture.session import read_session
from live.devices import list_devices, name_inputs
from live.job import finish, record, recover


def main(action: str, name: str = "") -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb", buffering=0)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(**fields: object) -> None:
        if not replies.closed:
            try:
                with replies:
                    replies.write(orjson.dumps(fields) + b"\n")
            except BrokenPipeError:
                pass  # the command was interrupted, which must not end the recording

    try:
        if action == "devices":
            return reply(devices=list_devices())
        if action == "inputs":
            return reply(inputs=name_inputs(load_settings().live.inputs))
        if action == "connect":
            from live.streaming import Streaming

            settings = load_settings()
            Streaming(settings.live, settings.live_language).try_key()
            return reply()
        if action in ("dictate", "recover-dictation"):
            from live.dictating import run

            return run(name, is_new=action == "dictate", started=reply)
        session = read_session(name)
        assert session
        with session.owner.acquire(timeout=5):
            if action == "record":
                record(session, started=reply)
            else:
                recover(session)
                reply(duration_s=session.duration_s)
            finish(session)
    except Exception as cause:
        error = explain(cause)
        print(error, file=sys.stderr)
        reply(error=str(error), exit_status=error.exit_status)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # PortAudio's exit hook can hang on a device that has vanished
