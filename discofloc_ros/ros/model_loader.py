"""Loads the node's model, and tries again now and then: the network may come up late."""

from __future__ import annotations

import gc
import time
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception.onnx_model import IMAGE_FILE
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.ros.log import Log

_RETRY_S = 10.0


class ModelLoader:
    """`fault` is why the last attempt failed."""

    def __init__(self, settings: ModelSettings, log: Log) -> None:
        self._settings, self._log, self._due_s = settings, log, 0.0
        self.model: Predictor | None = None
        self.fault = ""
        if settings.model and (Path(settings.model) / IMAGE_FILE).exists():
            # ONNX Runtime holds the GIL while it loads, with TensorRT for minutes. That would
            # starve a bond, but a lifecycle manager waits for a node that is being configured.
            log.info("loading the ONNX model; TensorRT's first start takes minutes")
            self.load_if_due()

    @property
    def runs_on(self) -> str:
        """Empty until the model is loaded."""
        return self.model.runs_on if self.model else ""

    def load_if_due(self) -> None:
        if self.model is not None or time.monotonic() < self._due_s:
            return
        self._due_s = time.monotonic() + _RETRY_S
        try:
            self.model = read_predictor(self._settings)
        except InputError as error:
            self.fault = str(error)
            raise
        # A full collection over the libraries' objects would stall every thread, TF's too.
        gc.freeze()
        self._log.info(f"running {self.model.config.backbone} on device {self.runs_on}")
