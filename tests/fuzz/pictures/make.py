"""Writes the image target's seeds, beside this file."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

here = Path(__file__).parent
sys.path[:0] = [str(here.parents[1]), str(here.parents[1] / "image")]
from test_decoding import WRITTEN  # noqa: E402
from test_heif import save_heic  # noqa: E402

pixels = np.arange(4 * 6 * 4, dtype=np.uint8).reshape(4, 6, 4)
colour, deep = Image.fromarray(pixels), Image.fromarray(pixels[..., 0] * np.uint16(600))
exif = Image.Exif()
exif[0x0112] = 6

colour.convert("RGB").save(here / "turned.jpg", exif=exif, optimize=True)
colour.save(here / "turned.webp", exif=exif)
colour.save(here / "turned.avif", exif=exif)
colour.convert("RGB").save(here / "plain.bmp")
deep.save(here / "deep.png", exif=exif)
deep.save(here / "deep.tif")
save_heic(here / "deep.heic", np.full((64, 64, 3), 700), 10)
(here / "runs.bmp").write_bytes(WRITTEN["BMP RLE4"])
(here / "masks.bmp").write_bytes(WRITTEN["BMP 565"])
