"""Loads ONNX models, with the runtime's telemetry switched off."""

import os
from pathlib import Path

# Importing onnxruntime otherwise makes a device id, and starts a thread that reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"


def can_use_gpu() -> bool:
    """Whether the installed runtime was built for CUDA. The usual one is not."""
    return _GPU in onnxruntime.get_available_providers()


def onnx_session(
    model: Path, threads: int = 1, on_gpu: bool = False
) -> onnxruntime.InferenceSession:
    """Load a model that logs nothing. With one thread, it works in each caller's own."""
    onnxruntime.disable_telemetry_events()  # on Windows, which has its own way to report
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle means idle
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, [_GPU if on_gpu else _CPU])
    if on_gpu and _GPU not in session.get_providers():
        raise RuntimeError("The runtime fell back to the processor.")
    return session
