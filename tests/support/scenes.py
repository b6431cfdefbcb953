"""Pictures to segment: a reddish disc and a bluish box on a noisy ground."""

import numpy as np

SIDE = 48
CLASSES = 3


def scenes(seed, count):
    """Pictures as bytes (N, H, W, 3), and each pixel's class."""
    random = np.random.default_rng(seed)
    rows, columns = np.indices((SIDE, SIDE))
    masks = np.zeros((count, SIDE, SIDE), np.uint8)
    for mask in masks:
        y, x, top, left = random.integers(8, SIDE - 8, 4)
        radius, half = random.integers(6, 14, 2)
        mask[np.maximum(abs(rows - top), abs(columns - left)) < half] = 2
        mask[np.hypot(rows - y, columns - x) < radius] = 1
    # The noise is stronger than the tints, so one pixel does not tell its class.
    tints = np.array([[120, 120, 120], [150, 110, 110], [110, 115, 150]])
    pixels = tints[masks] + random.normal(0, 35, (*masks.shape, 3))
    return pixels.clip(0, 255).astype(np.uint8), masks


def as_tensor(pictures):
    return np.ascontiguousarray(pictures.transpose(0, 3, 1, 2), np.float32) / 255
