"""ResNet-50 in INT8 from three quantisers, each against float on the same tensors."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from .commands import CORES, ferry, table
from .models import Files, batches, photos_in
from .peers import Batch, open_runs


def log_softmax(logits: Batch) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def peer_logits(peer: str, model: Path, inputs: list[Batch]) -> Batch:
    [run] = open_runs(peer, model, CORES, 1, exact=True)
    return np.concatenate([run(batch) for batch in inputs])


def ferry_logits(inputs: list[Batch]) -> Batch:
    with TemporaryDirectory() as folder:
        x, y = Path(folder, "x.npy"), Path(folder, "y.npy")
        np.save(x, np.concatenate(inputs))
        ferry("run", "resnet50", "--device", "emu", "--input", x, "--output", y)
        return np.asarray(np.load(y))


def accuracy_table(files: Files, photos: Path, truth_file: Path) -> str:
    classes = dict(line.split() for line in truth_file.read_text().splitlines())
    truth = np.array([int(classes[photo.name]) for photo in photos_in(photos)])
    inputs = list(batches(photos))
    exact = peer_logits("onnxruntime", files.float_onnx, inputs)
    exact_right = exact.argmax(axis=1) == truth

    def row(name: str, logits: Batch) -> list[str]:
        right = logits.argmax(axis=1) == truth
        change = 100 * (right.astype(float) - exact_right)
        margin = 1.96 * change.std(ddof=1) / np.sqrt(len(change))
        expected = log_softmax(exact)
        divergence = (np.exp(expected) * (expected - log_softmax(logits))).sum(axis=1).mean()
        return [
            name,
            f"{right.mean():.1%}",
            f"{change.mean():+.1f} ± {margin:.1f}",
            f"{(logits.argmax(axis=1) == exact.argmax(axis=1)).mean():.1%}",
            f"{divergence:.4f}",
        ]

    return table(
        [
            ["", "Top-1", "Change, points", "Agrees with float", "Mean KL from float"],
            ["Float", f"{exact_right.mean():.1%}", "", "", ""],
            row("Ferry, emulated", ferry_logits(inputs)),
            row("ONNX Runtime", peer_logits("onnxruntime", files.onnxruntime, inputs)),
            row("OpenVINO with NNCF", peer_logits("openvino", files.openvino, inputs)),
        ]
    )
