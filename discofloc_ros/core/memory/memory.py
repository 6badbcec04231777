"""A building's keyframes, found by their looks or by their place. The corners stay in the store."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.core.memory.keyframe import Change, Keyframe, Store, records_of
from discofloc_ros.core.perception.place_embedding import PLACE_NUMBERS
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View

MOST_KEYFRAMES = 50_000
# Views this far apart are worth a keyframe each.
_SPACING_M, _SPACING_RAD = 0.4, 0.2
# Directions in which the building's embeddings vary less than this are not stretched.
_WHITENING_FLOOR = 0.005
_WHITENING_SAMPLE, _WHITENED_AGAIN_SHARE = 4000, 0.1
_SAME_LENS_SHARE, _SAME_HEIGHT_M = 0.25, 0.3
_FEW_SHARE = 0.1


def spacings(cameras: np.ndarray, camera: Pose) -> np.ndarray:
    """(n,): how far poses (n, 3) lie from this one. Below 1, they show the same view."""
    x, y, yaw = (cameras - camera).T
    return np.sqrt((x * x + y * y) / _SPACING_M**2 + (wrap(yaw) / _SPACING_RAD) ** 2)


class Memory:
    """`records` are every keyframe's `RECORD`. Without `learn`, nothing is ever changed."""

    _lengths: np.ndarray
    _changed: int

    def __init__(self, store: Store, records: np.ndarray, learn: bool = True) -> None:
        self.store, self.records, self.learn = store, records, learn
        self._whiten()

    def __len__(self) -> int:
        return len(self.records)

    def close(self) -> None:
        self.store.close()

    def keyframe(self, row: int) -> Keyframe | None:
        """None if another process has forgotten it."""
        corners = self.store.corners(int(self.records["id"][row]))
        return None if corners is None else Keyframe.from_record(self.records[row], corners)

    def with_id(self, keyframe_id: int) -> Keyframe | None:
        rows = np.flatnonzero(self.records["id"] == keyframe_id)
        return self.keyframe(rows[0]) if len(rows) else None

    def similarity(self, place: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Cosines (rows,) with an embedding, once what the whole building shares is taken out."""
        white = self._whitening.T @ place
        query = self._whitening @ white / np.linalg.norm(white)
        return self.records["place"][rows] @ query / self._lengths[rows]

    def spacings_from(self, camera: Pose) -> np.ndarray:
        return spacings(self.records["camera"], camera)

    def of_this_camera(self, view: View) -> np.ndarray:
        """(keyframes,): whether each was taken with about this lens, from about this height."""
        lens = np.abs(np.log(self.records["half_width"] / view.extent[0])) < _SAME_LENS_SHARE
        return lens & (np.abs(self.records["height_m"] - view.height_m) < _SAME_HEIGHT_M)

    def advice(self, prediction: Prediction) -> str:
        """Why it will recognise little of what this camera and model show, if it will."""
        view, records = prediction.view, self.records
        if not len(prediction.place):
            return "the memory is not used, since the model has no place embedding: export it again"
        if self.of_this_camera(view).sum() >= _FEW_SHARE * len(self):
            return ""
        lens = np.degrees(2 * np.arctan(np.median(records["half_width"])))
        return (
            f"the memory was taught with another camera, of {lens:.0f}° at "
            f"{np.median(records['height_m']):.1f} m: it recalls less until this one has driven too"
        )

    def apply(self, changes: Sequence[Change]) -> None:
        """Past MOST_KEYFRAMES, those that were seen longest ago are forgotten too."""
        final = {keyframe.id: after for before, after in changes if (keyframe := after or before)}
        if not final:
            return
        added = records_of([keyframe for keyframe in final.values() if keyframe])
        kept = np.flatnonzero(~np.isin(self.records["id"], list(final)))
        if (surplus := len(kept) + len(added) - MOST_KEYFRAMES) > 0:
            oldest = self.records["seen_s"][kept].argpartition(surplus - 1)[:surplus]
            final |= dict.fromkeys(self.records["id"][kept[oldest]].tolist())
            kept = np.delete(kept, oldest)
        self.store.write(final)
        self.records = np.concatenate([self.records[kept], added])
        self._lengths = np.concatenate([self._lengths[kept], self._lengths_of(added)])
        self._changed += sum(before is None or after is None for before, after in changes)
        if self._changed > _WHITENED_AGAIN_SHARE * len(self):
            self._whiten()

    def _whiten(self) -> None:
        sample = self.records["place"][:: len(self) // _WHITENING_SAMPLE + 1]
        moments = sample.T @ sample / max(len(sample), 1) + _WHITENING_FLOOR * np.eye(PLACE_NUMBERS)
        self._whitening = np.linalg.inv(np.linalg.cholesky(moments)).T.astype(np.float32)
        self._lengths, self._changed = self._lengths_of(self.records), 0

    def _lengths_of(self, records: np.ndarray) -> np.ndarray:
        white = records["place"] @ self._whitening
        return np.sqrt(np.einsum("ij,ij->i", white, white))
