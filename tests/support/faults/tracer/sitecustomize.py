"""Loaded into each process of the product: it waits for the saboteur before each step.

A step makes, replaces or removes a file, or commits to SQLite. No code of the product is changed.
"""

import json
import os
import socket
import sqlite3
import sys
from contextlib import suppress

ADDRESS, *FOLDERS = json.loads(os.environ["FAULT_TRACER"])
ROLES = {"echo_notes.engine.daemon": "engine", "echo_notes.engine.executor": "executor"}
ROLE = next((ROLES[word] for word in sys.orig_argv if word in ROLES), "other")
_connect = sqlite3.connect


def tell(**message):
    with suppress(OSError), socket.socket(socket.AF_UNIX) as saboteur:
        saboteur.connect(ADDRESS)
        saboteur.sendall(json.dumps({"pid": os.getpid(), **message}).encode() + b"\n")
        saboteur.recv(1)


def step(action, path):
    if isinstance(path, str | os.PathLike) and os.fspath(path).startswith(tuple(FOLDERS)):
        tell(action=action, path=os.fspath(path), tasks=running_tasks())


def running_tasks():
    """The modules of `tasks/` that any thread is in, and the plans that are being fanned out."""
    found = []
    for frame in sys._current_frames().values():
        while frame:
            if (module := frame.f_globals.get("__name__", "")).startswith("tasks."):
                is_fan_out = frame.f_code.co_name == "fan_out"
                found.append(type(frame.f_locals["plan"]).__name__ if is_fan_out else module)
            frame = frame.f_back
    return found


def audit(event, arguments):
    if event == "open" and arguments[2] & os.O_CREAT:
        step("write", arguments[0])
    elif event == "os.rename" and ".former." not in str(arguments[0]):
        step("replace", arguments[1])
    elif event in ("os.remove", "os.rmdir", "shutil.rmtree"):
        step("remove", arguments[0])


def connect(database, *arguments, **options):
    connection = _connect(database, *arguments, **options)
    connection.set_trace_callback(lambda sql: sql == "COMMIT" and step("commit", database))
    return connection


tell(role=ROLE)
if ROLE != "engine":
    sys.addaudithook(audit)
    sqlite3.connect = connect
