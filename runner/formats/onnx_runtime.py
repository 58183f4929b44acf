"""Every use of onnxruntime starts here, since it reports to its maker unless told not to."""

import os


def disable_telemetry() -> None:
    """Call it before anything imports onnxruntime."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
