"""Remakes ../graphs: small frozen graphs, and what TensorFlow computes from them.

Usage: record.py DATA, where DATA is the test data set. Delete mnist.pb to train it anew.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from frozen import Floats, Frozen, freeze
from mnist import TRAINING_DIGITS, read_digits, train, with_half_weights
from resnet50 import build_resnet50, with_patterned_weights
from small_graphs import small_graphs

GRAPHS = Path(__file__).parent.parent / "graphs"
OPEN_SHAPES = {
    "open_size_dilation": [1, 7, 8, 2],
    "shape_arithmetic": [1, 7, 6, 2],
    "tf-cifar/frozen_model_variadic_input_shape": [1, 32, 32, 3],
}
TRAINED = {
    "tf-cifar/frozen_model": "Output",
    "tf-cifar/frozen_model_variadic_input_shape": "Output",
    "tf-mobilenet/frozen_graph": "MobilenetV1/Predictions/Reshape_1",
    "tf-mobilenet/quantized_graph": "MobilenetV1/Predictions/Reshape_1",
}


def pattern(name: str, shape: list[int]) -> Floats:
    """The same sample throughout a batch. recorded.cpp makes the same numbers."""
    places = np.arange(np.prod(shape[1:]), dtype=np.uint64) + np.uint64(ord(name[0]))
    sample = (places * places * 40503 % 65521) / 32760 - 1
    return np.broadcast_to(sample.reshape(shape[1:]), shape).astype(np.float32)


def lines(name: str, frozen: Frozen) -> Iterator[str]:
    inputs = {
        key: pattern(key, OPEN_SHAPES.get(name, [abs(size) for size in shape]))
        for key, shape in frozen.inputs().items()
    }
    batch = len(next(iter(inputs.values())))
    for output, values in zip(frozen.outputs, frozen.run(inputs), strict=True):
        sample = values[: len(values) // batch]
        numbers = " ".join(f"{value:.6g}" for value in sample.ravel())
        yield f"{name} {output} {'x'.join(map(str, sample.shape))} {numbers}\n"


def main(data: Path) -> None:
    digits, labels = read_digits(data)
    if not (GRAPHS / "mnist.pb").exists():
        model = train(digits[:TRAINING_DIGITS], labels[:TRAINING_DIGITS])
        with_half_weights(freeze(model)).write(GRAPHS / "mnist.pb")
    mnist = Frozen.read(GRAPHS / "mnist.pb", "Identity")
    answers = mnist.run({"image": digits[TRAINING_DIGITS:]})[0].argmax(1)
    (GRAPHS / "mnist_answers.txt").write_text("".join(map(str, answers)) + "\n")

    keras.utils.set_random_seed(0)
    resnet50 = with_patterned_weights(freeze(build_resnet50()))
    with (GRAPHS / "outputs.txt").open("w") as outputs:
        for name, frozen in [("mnist", mnist), ("resnet50", resnet50), *small_graphs()]:
            frozen.write(GRAPHS / f"{name}.pb")
            outputs.writelines(lines(name, frozen))
            if name == "training_leftovers":
                (GRAPHS / f"{name}.pbtxt").write_text(str(frozen.graph))
        for name, output in TRAINED.items():
            outputs.writelines(lines(name, Frozen.read(data / f"models/{name}.pb", output)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
