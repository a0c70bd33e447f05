"""A private PostgreSQL server in the home folder, on Linux and macOS."""

import fcntl
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.system import listen

assert sys.platform != "win32"

_USER = "echo"


def find_programs() -> Path:
    """The folder with the server's programs. Debian keeps them off the PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).resolve().parent
    debians = {path.parts[-3]: path for path in Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")}
    if not debians:
        raise EchoNotesError(
            "PostgreSQL is not installed. Install it with `apt install postgresql`, "
            "`brew install postgresql` or `conda install -c conda-forge postgresql`."
        )
    made_by = _folder() / "data" / "PG_VERSION"
    own = made_by.read_text().strip() if made_by.exists() else ""
    return (debians.get(own) or debians[max(debians, key=float)]).parent


def stop_postgres() -> None:
    if not _folder().exists():
        return None
    with _opened(_folder()) as folder:
        while True:
            with suppress(BlockingIOError):
                return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The server holds the lock, so the id in its file is no stale one from before a reboot.
            with suppress(FileNotFoundError, ProcessLookupError, ValueError):
                pid = (_folder() / "data" / "postmaster.pid").read_text().partition("\n")[0]
                os.kill(int(pid), signal.SIGINT)
            time.sleep(0.1)


def _folder() -> Path:
    return home_folder("engine") / "postgres"


def start_postgres() -> str:
    folder, programs = _folder(), find_programs()
    folder.mkdir(mode=0o700, exist_ok=True)
    with listen(0) as probe:
        port = probe.getsockname()[1]
    with _opened(folder) as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # the server inherits this, and holds it for its life
        if not (folder / "data").exists():
            shutil.rmtree(folder / "new", ignore_errors=True)
            (folder / "password").write_text(secrets.token_urlsafe(24))
            _run(
                held,
                *(programs / "initdb", "--pgdata={}/new", f"--username={_USER}"),
                *("--pwfile={}/password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
            )
            (folder / "new").rename(folder / "data")
        options = f"--options=-h 127.0.0.1 -p {port} -k ''"
        _run(held, programs / "pg_ctl", "start", "--wait", "--pgdata={}/data", options)
    return f"postgresql://{_USER}:{(folder / 'password').read_text()}@127.0.0.1:{port}/postgres"


def _run(held: int, program: Path, *arguments: object) -> None:
    """`{}` in an argument stands for the server's folder, of which `held` is a descriptor."""
    folder, log = _folder(), home_folder("engine") / "postgres.log"
    # PostgreSQL refuses to run as root, as a container would have it. Its own user cannot pass
    # through the home folder, so that user is handed the open folder instead of its path.
    user = _unprivileged_user() if os.geteuid() == 0 else None
    place = str(folder)
    if user:
        place = f"/proc/self/fd/{held}"
        for path in folder, folder / "password":
            shutil.chown(path, user.pw_uid, user.pw_gid)
    with log.open("wb") as output:
        ended = subprocess.run(
            [program, *(str(argument).replace("{}", place) for argument in arguments)],
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            cwd="/",
            user=user.pw_uid if user else None,
            group=user.pw_gid if user else None,
            extra_groups=[] if user else None,
            pass_fds=[held],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    if ended.returncode:
        raise EchoNotesError(
            f"PostgreSQL did not start. Queued work is kept. Check that the disk has room, and "
            f"see {log}."
        )


def _unprivileged_user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
