"""Hears of every step of the product's processes, and strikes at the planned ones."""

import json
import os
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from threading import Lock, Thread, Timer

import psutil

FULL_DISK = "full disk"
VICTIMS = ("all", "executor", "parent")
WITH_ENGINE = "all and the engine"
_STAGES = {
    "tasks.memory": "extraction",
    "tasks.minutes": "analysis",
    "tasks.transcription": "transcription",
    "RecordingPlan": "transcription",
    "DigestPlan": "analysis",
}


@dataclass
class Fault:
    stage: str
    after_steps: int
    """Of its stage, since the fault before it."""
    kind: str
    delay_s: float = 0
    """With none it comes just before a step, and otherwise while that is under way."""
    at: str = ""


class Saboteur:
    """It knows a process only by its own greeting, so it reaches none that it did not start."""

    def __init__(self, folders, disk, editor, random, plan):
        self._disk, self._editor, self._random, self._plan = disk, editor, random, list(plan)
        self.stage, self.edit_chance, self.before_strike = None, 0.0, lambda: None
        """With the stage `process`, the running task tells which it is."""
        self.steps, self.landed, self.struck = Counter(), [], None
        self.engines, self._roles, self._turn = [], {}, Lock()
        self._scratch = tempfile.TemporaryDirectory()
        address = f"{self._scratch.name}/steps"
        self._server = ThreadingUnixStreamServer(address, self._handler())
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        paths = filter(None, [Path(__file__).with_name("tracer"), os.environ.get("PYTHONPATH")])
        self.environment = {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "FAULT_TRACER": json.dumps([address, *map(str, folders)]),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._kill(self.alive())
        self._disk.free([])
        self._server.shutdown()
        self._server.server_close()
        self._scratch.cleanup()

    def alive(self, role=None):
        """Oldest first, and without the engine."""
        chosen = [process for process, own in list(self._roles.items()) if role in (None, own)]
        return list(filter(_is_alive, chosen))

    def relent(self):
        """Free the disk. Returns the fault that came since the last call, and allows another."""
        with self._turn:
            self._disk.free(self.alive())
            struck, self.struck = self.struck, None
            return struck

    def step(self, stage, action, path=None):
        self._turn.acquire()
        fault = None
        try:
            if stage and not self.struck:
                self.steps[stage] += 1
                if fault := self._due(stage):
                    fault.at = f"{action} {path.name}" if path else action
                    self._editor.edit(spared=path)
                    self.before_strike()
                elif self._random.random() < self.edit_chance:
                    self._editor.edit(busy=path)
        finally:
            if not fault:
                self._turn.release()
            elif fault.delay_s:  # other steps wait meanwhile, so it stays within the stage
                Timer(fault.delay_s, self._strike, [fault]).start()
            else:
                self._strike(fault)

    def _due(self, stage):
        fault = next((fault for fault in self._plan if fault.stage == stage), None)
        if fault and fault.after_steps:
            fault.after_steps -= 1
            return None
        if fault:
            self._plan.remove(fault)
        return fault

    def _strike(self, fault):
        try:
            if not (alive := self.alive()):
                return
            if fault.kind == FULL_DISK:
                self._disk.fill(alive)
            elif fault.kind == WITH_ENGINE:
                self._kill([*alive, *self.engines])
            elif fault.kind == "parent":
                self._kill(alive[:1])
            elif fault.kind == "executor" and self.alive("executor"):
                self._kill(self.alive("executor"))
            else:
                fault.kind = "all"
                self._kill(alive)
            self.struck = fault
            self.landed.append(fault)
        finally:
            self._turn.release()

    def _kill(self, processes):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _hear(self, pid, role=None, action=None, path=None, tasks=()):
        if role == "engine":
            self.engines.append(psutil.Process(pid))
        elif role:
            self._roles[psutil.Process(pid)] = role
        elif self.stage == "process":
            stage = next((stage for task, stage in _STAGES.items() if task in tasks), None)
            self.step(stage, action, Path(path))
        else:
            self.step(self.stage, action, Path(path))

    def _handler(self):
        hear = self._hear

        class Handler(StreamRequestHandler):
            def handle(self):
                with suppress(psutil.NoSuchProcess):
                    if (line := self.rfile.readline()).endswith(b"\n"):
                        hear(**json.loads(line))

        return Handler


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
