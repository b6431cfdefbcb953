"""Times one peer in a process of its own, so that no idle pool spins beside another's work."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[np.float32]
Run = Callable[[Batch], Batch]
PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


def open_runs(peer: str, model: Path, threads: int, streams: int, exact: bool = False) -> list[Run]:
    """One function for each of `streams` callers, which share `threads` cores.

    `exact` is for judging values, never time: it costs ONNX Runtime its fastest AVX2 kernels,
    whose INT8 products saturate.
    """
    if peer == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads // streams
        if exact:
            options.add_session_config_entry("session.x64quantprecision", "1")
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        name = session.get_inputs()[0].name
        return [lambda batch: session.run(None, {name: batch})[0]] * streams

    import openvino

    compiled = openvino.Core().compile_model(
        model, "CPU", {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": streams}
    )

    def new_run() -> Run:
        request = compiled.create_infer_request()
        return lambda batch: request.infer(batch, share_inputs=True)[0]

    return [new_run() for _ in range(streams)]


def times_of(run: Run, samples: Batch, seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run(samples[len(times) % len(samples)][None])
        times.append(time.perf_counter() - start)
    return times


def rate(runs: list[Run], samples: Batch, seconds: float) -> float:
    with ThreadPoolExecutor(len(runs)) as pool:
        streams = pool.map(lambda run: times_of(run, samples, seconds), runs)
        return sum(len(it) / sum(it) for it in streams)


def steady_state(
    peer: str, model: Path, threads: int, samples: Batch, seconds: float
) -> dict[str, float]:
    """Throughput is the better of one request on all cores, and one on each."""
    [run] = open_runs(peer, model, threads, 1)
    times_of(run, samples, seconds / 10)
    times = times_of(run, samples, seconds / 2)
    best = len(times) / sum(times)
    if threads > 1:
        del run
        runs = open_runs(peer, model, threads, threads)
        rate(runs, samples, seconds / 10)
        best = max(best, rate(runs, samples, seconds / 2))
    return {"latency_ms": 1000 * statistics.median(times), "images_per_second": best}


def first_answer(peer: str, model: Path, threads: int) -> dict[str, float]:
    """Opening the model and running it once, without Python's start or the peer's import."""
    __import__(peer)
    batch = np.zeros((1, 3, 224, 224), np.float32)
    start = time.perf_counter()
    open_runs(peer, model, threads, 1)[0](batch)
    return {"seconds": time.perf_counter() - start}


def prepare(photo: Path) -> Batch:
    """timm's steps for ResNet-50, in Pillow and NumPy alone."""
    from PIL import Image

    image = Image.open(photo).convert("RGB")
    width, height = (235 * side // min(image.size) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    pixels = np.asarray(image.crop((left, top, left + 224, top + 224))).transpose(2, 0, 1)
    mean = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1) * 255
    scale = 1 / (np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1) * 255)
    return np.ascontiguousarray((pixels - mean) * scale, np.float32)[None]


def label_folder(peer: str, model: Path, threads: int, folder: Path) -> dict[str, float]:
    """From opening the model to the last top-5, with a photo at a time on each core."""
    __import__(peer)
    photos = sorted(folder.iterdir())
    start = time.perf_counter()
    runs = open_runs(peer, model, threads, threads)

    def label(stream: int) -> None:
        for photo in photos[stream::threads]:
            np.argpartition(runs[stream](prepare(photo))[0], -5)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(label, range(threads)))
    return {"seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--samples", type=Path, help="measure latency and throughput on this .npy")
    task.add_argument("--folder", type=Path, help="label these photos")
    parser.add_argument("--seconds", type=float, default=2)
    it = parser.parse_args()
    if it.samples:
        result = steady_state(it.peer, it.model, it.threads, np.load(it.samples), it.seconds)
    elif it.folder:
        result = label_folder(it.peer, it.model, it.threads, it.folder)
    else:
        result = first_answer(it.peer, it.model, it.threads)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
