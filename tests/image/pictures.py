"""What the image tests share."""

import numpy as np
from PIL import Image, ImageOps
from support.probes import probe


def noise(height, width, channels=3, seed=0):
    """Half smooth and half black and white, so that filters both round and overshoot."""
    random = np.random.default_rng(seed)
    pixels = random.integers(0, 256, (height, width, channels), dtype=np.uint8)
    pixels[:, width // 2 :] = np.where(pixels[:, width // 2 :] > 127, 255, 0)
    return Image.fromarray(pixels[..., 0] if channels == 1 else pixels)


def prepare(path, height, width, channels=3, preset="none", kind="pixels", **settings):
    words = [word for name, value in settings.items() for word in (name, int(value))]
    output = probe("image", kind, path, channels, height, width, preset, *words)
    if kind == "values":
        return np.frombuffer(output, np.float32).reshape(channels, height, width)
    return np.frombuffer(output, np.uint8).reshape(height, width, channels).astype(int)


def upright(path, mode="RGB"):
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert(mode)


def difference(path, expected):
    """The largest, in grey levels, between the decoded file and `expected`."""
    expected = np.asarray(expected)
    return np.abs(prepare(path, *expected.shape[:2]) - expected).max()
