"""The process's own machinery: ONNX sessions, and how it holds memory."""

import ctypes
import platform
from importlib.resources import files
from pathlib import Path
from typing import Any

from leafscan.errors import ModelError


def shipped_model(name: str) -> Path:
    return Path(str(files("leafscan_models") / name))


def open_session(content: bytes, name: str) -> Any:
    """A one-thread session. Loading from bytes keeps a model from naming other files."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ModelError(
            f"{name} is not a usable ONNX model", "Copy it again, or make it with `leafscan train`."
        ) from error


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed image to the system, only to fault it in again."""
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 128 << 20)
        mallopt(mmap_threshold, 16 << 20)
