"""Starts the product's processes by forking one that has done the slow imports already.

A test of a kill, a signal or a detached process needs real processes, and each would spend seconds
on imports. A forked one has its own id, environment, streams and session, as usual. A script that
`python -c` runs, and all that it starts, still begin from nothing.
"""

import atexit
import gc
import inspect
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

PROGRAM = str(Path(sys.executable).with_name("echo-notes.exe" if os.name == "nt" else "echo-notes"))
_PRELOADED = (
    *("echo_notes.cli", "echo_notes.api", "echo_notes.web.server", "echo_notes.engine.executor"),
    *("echo_notes.engine.daemon", "prefect.runner", "prefect.cli.deploy._schedules"),
    *("echo_notes.speech.chunks", "echo_notes.minutes.digest.plan", "echo_notes.search.indexing"),
    *("flows.process", "flows.finish_meeting", "prefect.flow_engine", "prefect.main"),
    *("faster_whisper", "keyring", "pydantic_ai.models.openai", "prefect.server.api.server"),
)
_READ_AT_START = "PYTHONPROFILEIMPORTTIME", "PYTHONPATH"
_POPEN = subprocess.Popen


@contextmanager
def forking():
    """Within this, `subprocess.Popen` forks our own programs and starts all others as usual."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen(64)
        command = [sys.executable, "-P", __file__, str(listener.fileno())]
        options = {"stdin": subprocess.PIPE, "pass_fds": [listener.fileno()], "cwd": folder}
        with _POPEN(command, **options), patch("subprocess.Popen", _forking_popen(address)):
            yield


def _forking_popen(address):
    usual = {name: os.environ.get(name) for name in _READ_AT_START}

    class Popen(_POPEN):
        _server = None

        def _execute_child(self, *arguments):
            given = inspect.signature(super()._execute_child).bind(*arguments).arguments
            env = dict(os.environ if given["env"] is None else given["env"])
            is_usual = "FAULT_TRACER" in env or all(env.get(k) == v for k, v in usual.items())
            if not (is_usual and _module_of(given["args"])):
                return super()._execute_child(*arguments)
            streams = [given[name] for name in ("p2cread", "c2pwrite", "errwrite")]
            request = {
                "argv": list(map(str, given["args"])),
                "env": env,
                "cwd": str(given["cwd"] or Path.cwd()),
                "is_detached": given["start_new_session"],
            }
            self._server = socket.socket(socket.AF_UNIX)
            self._server.connect(address)
            descriptors = [own if own != -1 else number for number, own in enumerate(streams)]
            socket.send_fds(self._server, [b"."], descriptors)
            self._server.sendall(json.dumps(request).encode() + b"\n")
            self.pid = int(self._server.recv(12, socket.MSG_WAITALL))
            pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
            return self._close_pipe_fds(*(given[name] for name in pipes))

        def poll(self):
            return self._await_status(0) if self._server else super().poll()

        def wait(self, timeout=None):
            if not self._server:
                return super().wait(timeout)
            if self._await_status(timeout) is None:
                raise subprocess.TimeoutExpired(self.args, timeout)
            return self.returncode

        def _await_status(self, timeout):
            if self.returncode is None and select.select([self._server], [], [], timeout)[0]:
                self.returncode = int(self._server.recv(12, socket.MSG_WAITALL | socket.MSG_PEEK))
            return self.returncode

    return Popen


def _module_of(command):
    words = list(map(str, command)) if isinstance(command, list | tuple) else [""]
    if words[0] == PROGRAM:
        return "echo_notes"
    is_ours = words[:3] == [sys.executable, "-P", "-m"]
    return words[3] if is_ours else None


def _serve(listener):
    """Until the test process closes our input."""
    from echo_notes.engine.state import EngineState, prefect_environment

    nowhere = EngineState(port=1, password="", pid=0, release="")
    with patch.dict(os.environ, ECHO_NOTES_HOME=str(Path.cwd())):
        os.environ.update(prefect_environment(nowhere))
        for module in _PRELOADED:
            import_module(module)
    subprocess.Popen = _forking_popen(listener.getsockname())
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                _start_and_await(client)


def _start_and_await(client):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as lines:
        request = json.loads(lines.readline())
    if not (pid := os.fork()):
        if request.pop("is_detached"):
            os.setsid()
        client.sendall(b"%12d" % os.getpid())
        client.close()
        _run(streams, **request)
    try:
        for stream in streams:
            os.close(stream)
        client.sendall(b"%12d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def _run(streams, argv, env, cwd):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    # As in a terminal. A shell starts a background job, such as this test run, with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(env)
    sys.orig_argv, sys.argv = argv, argv if argv[0] == PROGRAM else argv[3:]
    status = 0
    try:
        if "FAULT_TRACER" in env:
            sys.path.insert(0, str(Path(__file__).with_name("faults") / "tracer"))
            sys.modules.pop("sitecustomize", None)
            import_module("sitecustomize")
        _run_module(_module_of(argv))
    except SystemExit as ended:
        status = ended.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    try:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
    finally:
        os._exit(status if isinstance(status, int) else 1)


def _run_module(module):
    """Prefect is loaded already, so it reads its settings again once the process has them."""
    import prefect.context

    from echo_notes.engine import daemon, executor

    def reload_settings():
        prefect.context.GLOBAL_SETTINGS_CONTEXT = prefect.context.root_settings_context()

    if module == daemon.__name__:
        serve = daemon._serve
        daemon._serve = lambda *arguments: (reload_settings(), serve(*arguments))
        daemon.main(*sys.argv[1:])
    elif module == executor.__name__:
        settle_in = executor._settle_in
        executor._settle_in = lambda environment: (settle_in(environment), reload_settings())
        executor.main()
    else:
        runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
