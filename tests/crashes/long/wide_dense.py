"""Case 5 at its full size: python tests/crashes/long/wide_dense.py [IMAGES]. Needs 4 GiB.

It must be refused under 1 GiB within 2 seconds, run under 4 GiB, and take no more memory for
IMAGES pictures (7,400 in the report) than for 64.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

CRASHES = Path(__file__).resolve().parents[1]
FERRY = Path(os.environ.get("FERRY_BUILD", CRASHES.parents[1] / "build")) / "bin/ferry"
MIB = 1 << 20


def classify(folder, images, limit):
    """The exit status, the number of results, seconds and peak bytes."""
    (folder / "paths").write_text(f"{folder}/a.png\n" * images)
    command = [FERRY, "classify", "--model", CRASHES / "wide_dense.prototxt", "--random-weights"]
    command += ["--preprocess", "unit", "--device", "emu", "--batch", "8", "--max-memory", limit]
    start = time.monotonic()
    with open(folder / "paths") as paths, open(folder / "results", "w") as results:
        process = subprocess.Popen([*command, "--format", "json", "-"], stdin=paths, stdout=results)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, peak = time.monotonic() - start, usage.ru_maxrss * 1024
    count = (folder / "results").read_text().count('"top"')
    print(f"--max-memory {limit}: {count} results in {seconds:.2f} s, {peak // MIB} MiB at most")
    return os.waitstatus_to_exitcode(status), count, seconds, peak


def main():
    images = int(sys.argv[1]) if len(sys.argv) > 1 else 7400
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pixels = np.random.default_rng(0).integers(0, 256, (640, 120), np.uint8)
        Image.fromarray(pixels).save(folder / "a.png")

        status, count, seconds, peak = classify(folder, images, "1G")
        assert (status, count) == (1, 0) and seconds < 2 and peak < 100 * MIB
        *_, few = classify(folder, 64, "4G")
        status, count, _, peak = classify(folder, images, "4G")
        assert (status, count) == (0, images) and peak < min(4096 * MIB, few * 1.02)


if __name__ == "__main__":
    main()
