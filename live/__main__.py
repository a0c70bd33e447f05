"""`python -m live ACTION [NAME]`, as `echo_notes.recording.process` starts it."""

from collections.abc import Callable

from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.capture.session import Session
from echo_notes.recording.process import run_detached
from live.capture import finish, record, recover
from live.inputs import list_devices, name_inputs


def main(reply: Callable[..., None], action: str, name: str = "") -> None:
    if action == "devices":
        reply(devices=list_devices())
    elif action == "inputs":
        reply(inputs=name_inputs(load_settings().live.inputs))
    elif action == "connect":
        from live.streaming import StreamingRecogniser

        settings = load_settings()
        StreamingRecogniser(settings.live, settings.live_language).try_key()
        reply()
    elif action in ("dictate", "recover-dictation"):
        from live.dictation import run

        run(name, is_new=action == "dictate", started=reply)
    elif session := Session.read(name):
        with session.owner.acquire(timeout=5):
            if action == "record":
                record(session, started=reply)
            else:
                recover(session)
                reply(duration_s=session.duration_s)
            finish(session)


if __name__ == "__main__":
    run_detached(main)
