"""Turns a clean rendering into what a cheap camera would have delivered."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.learning.world.renderer import Rendering


@dataclass(frozen=True)
class Sensor:
    exposure: float
    white_balance: np.ndarray
    saturation: float
    gamma: float
    glare: float
    vignette: float
    blur_px: tuple[float, float]
    sharpening: float
    noise: float
    jpeg_quality: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> Sensor:
        warmth, blur = rng.normal(0, 0.16), rng.uniform(0.3, 0.7)
        return cls(
            exposure=rng.lognormal(np.log(0.33), 0.42),
            white_balance=np.exp([warmth, rng.normal(0, 0.035), -1.3 * warmth]).astype(np.float32),
            saturation=rng.uniform(0.55, 1.15),
            gamma=rng.uniform(0.42, 0.85),
            glare=rng.uniform(0, 0.15),
            vignette=rng.uniform(0, 0.4),
            blur_px=(blur + (rng.random() < 0.12) * rng.uniform(0, 2.5), blur),
            sharpening=max(0, rng.uniform(-0.4, 1.2)),
            noise=rng.uniform(0.3, 2.2) ** 2,
            jpeg_quality=int(rng.integers(45, 96)),
        )

    def capture(self, rendering: Rendering, rng: np.random.Generator) -> np.ndarray:
        """RGB bytes (height, width, 3)."""
        height, width = rendering.depth_m.shape
        # Darkening what lies behind its surroundings stands in for contact shadows.
        log_depth = np.log(rendering.depth_m)
        recess = (log_depth - cv2.blur(log_depth, (15, 15))).clip(0, 0.04)
        across = np.linspace(-1, 1, width, dtype=np.float32) ** 2
        down = np.linspace(-1, 1, height, dtype=np.float32)[:, None] ** 2
        gain = (1 - 5 * recess) * (1 - self.vignette / 2 * (across + down))
        light = rendering.radiance * gain[..., None]
        coarse = cv2.GaussianBlur(
            cv2.resize(light, (40, 30), interpolation=cv2.INTER_AREA), (0, 0), 1.5
        )
        light += self.glare * cv2.resize(coarse, (width, height))
        light = cv2.GaussianBlur(light, (0, 0), self.blur_px[0], sigmaY=self.blur_px[1])

        metered = float(np.minimum(coarse, 3 * np.median(coarse)).mean()) + 1e-3
        mixing = self.saturation * np.eye(3) + (1 - self.saturation) / 3
        light = cv2.transform(light, mixing * self.white_balance * self.exposure / metered)
        levels = 255 * cv2.pow(light.clip(0, 1), self.gamma)
        levels += self.noise * rng.standard_normal((height, width, 1), np.float32)
        levels += self.sharpening * (levels - cv2.GaussianBlur(levels, (0, 0), 1.3))
        quality = [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
        jpeg = cv2.imencode(".jpg", levels.clip(0, 255).astype(np.uint8), quality)[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
