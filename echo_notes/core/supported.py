"""The systems that our dependencies have wheels for. The set-up scripts run this file by itself."""

import os
import struct
import sys
import sysconfig

_FIRST_DARWIN = 23
"""The kernel of macOS 14."""
_SUPPORTED = (
    "Echo Notes needs 64-bit Python on Windows 10 or later (x64), on macOS 14 or later (Apple "
    "silicon), or on Linux (x86-64 or Arm)."
)


def refusal(system: str, machine: str, version: int, bits: int) -> "str | None":
    """Why Echo Notes cannot run there, if it cannot."""
    if bits != 64:
        return f"{_SUPPORTED} This Python has {bits} bits: install a 64-bit one."
    if system == "win32" and machine != "amd64":
        return f"{_SUPPORTED} This Python is for Arm: install the x64 one, which Windows emulates."
    if system == "darwin" and machine != "arm64":
        return f"{_SUPPORTED} This Python is for Intel: on Apple silicon, install an arm64 one."
    if (system == "win32" and version < 10) or (system == "darwin" and version < _FIRST_DARWIN):
        return f"{_SUPPORTED} This system is older: upgrade it."
    if system in ("win32", "darwin") or (system == "linux" and machine in ("x86_64", "aarch64")):
        return None
    return f"{_SUPPORTED} This is {system} on {machine}: use one of those in a virtual machine."


def refusal_here() -> "str | None":
    if sys.platform == "win32":
        machine = sysconfig.get_platform().removeprefix("win-")
        version = sys.getwindowsversion().major
    else:
        machine = os.uname().machine
        version = int(os.uname().release.partition(".")[0]) if sys.platform == "darwin" else 0
    return refusal(sys.platform, machine, version, 8 * struct.calcsize("P")) or _missing_runtime()


def _missing_runtime() -> "str | None":
    """ONNX Runtime and llama.cpp need libraries that neither Windows nor Python brings."""
    if sys.platform == "win32":
        import ctypes

        try:
            for library in "msvcp140.dll", "vcomp140.dll":
                ctypes.WinDLL(library)
        except OSError:
            return (
                "Echo Notes needs the Microsoft Visual C++ Redistributable for x64. Install it "
                "with `winget install Microsoft.VCRedist.2015+.x64`."
            )
    return None
