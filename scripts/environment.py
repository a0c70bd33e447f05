"""What the scripts share. It runs on any Python that a user may have, so that it can refuse one."""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"


def program(name: str) -> Path:
    return VENV / "Scripts" / f"{name}.exe" if os.name == "nt" else VENV / "bin" / name


def run(*command: object) -> None:
    """Run a command in the repository. If it fails, end with its status."""
    status = subprocess.call([str(word) for word in command], cwd=ROOT)
    if status:
        sys.exit(status)


def uv() -> str:
    return shutil.which("uv") or str(program("uv"))


def set_up(extra: str = "") -> None:
    """Install the product into .venv, unless that has these versions already."""
    listed = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest, record = hashlib.sha256(listed).hexdigest(), VENV / "installed"
    if record.exists() and record.read_text().strip() in (f"{extra}:{digest}", f"dev:{digest}"):
        return
    _require_supported()
    if shutil.which("uv"):
        if not VENV.exists():
            run(uv(), "venv", "--quiet", VENV)
    elif not program("uv").exists():
        run(sys.executable, "-m", "venv", VENV)
        run(program("python"), "-m", "pip", "install", "--quiet", "uv")
    options = "--python", VENV, "--compile-bytecode", "--constraint", "constraints.txt"
    run(uv(), "pip", "install", *options, "--editable", f".[{extra}]" if extra else ".")
    record.write_text(f"{extra}:{digest}\n")


def _require_supported() -> None:
    is_usable = (3, 11) <= sys.version_info < (3, 14)
    if not is_usable and not (shutil.which("uv") and sys.version_info >= (3, 9)):
        sys.exit("Echo Notes needs Python 3.11 to 3.13. Run this with one of them, or install uv.")
    refusal = runpy.run_path(str(ROOT / "echo_notes/core/supported.py"))["refusal_here"]()
    if refusal:
        sys.exit(refusal)
