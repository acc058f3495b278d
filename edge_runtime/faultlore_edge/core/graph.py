"""ONNX inference. The only module that imports onnxruntime."""

import os
from typing import Any

from numpy.typing import NDArray

from faultlore_schemas.errors import FaultloreError

# The official wheels send telemetry unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class Graph:
    """One ONNX model, run on the calling thread."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # A thread pool spins between runs, which costs a gateway far more than it saves.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # These two keep the memory of the largest batch for good, and save no measurable time.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        # Nothing can lie under the null device, so a model cannot take weights from other files.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise FaultloreError(f"onnxruntime cannot load the model: {error}") from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        feeds = dict(zip(self._inputs, inputs, strict=True))
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, feeds)
        return outputs
