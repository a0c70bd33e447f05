"""A PulseAudio server of the test's own, whose null sinks stand for a room and a call."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.command import wait_for
from tests.support.systems import require_program


class Pulse:
    """What is played into `room` reaches the microphone; `call` is the default output."""

    def __init__(self):
        require_program("pulseaudio")
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self._socket = Path(self._folder.name, "socket")
        self.environment = {"PULSE_SERVER": f"unix:{self._socket}"}
        own = dict.fromkeys(["HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"], self._folder.name)
        self._whole_environment = os.environ | self.environment | own

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def start(self):
        script = Path(self._folder.name, "start.pa")
        script.write_text(
            "load-module module-null-sink sink_name=call rate=48000 norewinds=1\n"
            "load-module module-null-sink sink_name=room rate=48000 norewinds=1\n"
            "set-default-sink call\nset-default-source room.monitor\n"
            f"load-module module-native-protocol-unix auth-anonymous=1 socket={self._socket}\n"
        )
        options = ["--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        self._server = self._spawn("pulseaudio", "-n", "-F", script, *options)
        wait_for(lambda: self._spawn("pactl", "info").wait() == 0)

    def stop(self):
        self._server.kill()
        self._server.wait()

    def play(self, file, sink):
        return self._spawn("paplay", "-d", sink, file)

    def _spawn(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, env=self._whole_environment, **quiet)
