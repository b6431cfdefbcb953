"""A video to YOLOv5's boxes with OpenCV and a peer, as a careful user would write it."""

import argparse
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .peers import PEERS, Batch, Run, open_runs

SIDE, GREY = 640, (114, 114, 114)
THRESHOLD, IOU = 0.25, 0.45


def letterbox(frame: Any) -> Batch:
    scale = SIDE / max(frame.shape[:2])
    height, width = (round(side * scale) for side in frame.shape[:2])
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    margins = top, SIDE - height - top, left, SIDE - width - left
    resized = cv2.resize(frame, (width, height))
    square = cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=GREY)
    planes = np.stack(cv2.split(square)[::-1])[None]
    batch: Batch = np.multiply(planes, np.float32(1 / 255), dtype=np.float32)
    return batch


def count_boxes(rows: Batch) -> int:
    rows = rows[rows[:, 4] > THRESHOLD]
    scores = rows[:, 5:] * rows[:, 4:5]
    places, classes = np.nonzero(scores > THRESHOLD)
    centres, sizes = rows[places, :2], rows[places, 2:4]
    boxes = np.hstack([centres - sizes / 2, sizes]).tolist()
    found = scores[places, classes].tolist()
    return len(cv2.dnn.NMSBoxesBatched(boxes, found, classes.tolist(), THRESHOLD, IOU))


def detect(peer: str, model: Path, video: Path, threads: int) -> dict[str, float]:
    """From the first frame to the last, with a frame at a time on each core."""
    cv2.setNumThreads(1)
    runs = open_runs(peer, model, threads, threads)
    start = time.perf_counter()
    capture, turn = cv2.VideoCapture(str(video)), threading.Lock()

    def work(run: Run) -> list[int]:
        counts: list[int] = []
        while True:
            with turn:
                got, frame = capture.read()
            if not got:
                return counts
            counts.append(count_boxes(run(letterbox(frame))[0]))

    with ThreadPoolExecutor(threads) as pool:
        counts = [count for stream in pool.map(work, runs) for count in stream]
    return {"frames_per_second": len(counts) / (time.perf_counter() - start), "boxes": sum(counts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    it = parser.parse_args()
    print(json.dumps(detect(it.peer, it.model, it.video, it.threads)))


if __name__ == "__main__":
    main()
