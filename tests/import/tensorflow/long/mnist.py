"""The Keras MNIST network of crash case 3, and the digits that it is trained and tried on."""

import gzip
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from frozen import Floats, Frozen
from keras import layers
from numpy.typing import NDArray

TRAINING_DIGITS = 7000  # Of the 10,000 in MNIST's test set. The rest are held out.


def read_digits(data: Path) -> tuple[Floats, NDArray[np.uint8]]:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        packed = (data / "mnist" / f"t10k-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 28, 28, 1)
    return pixels.astype(np.float32) / np.float32(255), read("labels-idx1", 8)


def train(digits: Floats, labels: NDArray[np.uint8]) -> keras.Model:
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for channels, padding in ((32, "valid"), (64, "same"), (128, "valid")):
        model.add(layers.Conv2D(channels, 3, padding=padding, activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    for outputs, activation in ((64, "relu"), (128, "relu"), (10, "softmax")):
        model.add(layers.Dense(outputs, activation))
    model.compile("adam", "sparse_categorical_crossentropy")
    balance = dict(enumerate(len(labels) / 10 / np.bincount(labels)))
    model.fit(digits, labels, epochs=5, class_weight=balance, verbose=2)
    return model


def with_half_weights(frozen: Frozen) -> Frozen:
    """The graph in a file small enough to keep: its weights are stored as FP16."""
    for node in list(frozen.graph.node):
        if node.op != "Const" or node.attr["dtype"].type != tf.float32.as_datatype_enum:
            continue
        half = tf.make_tensor_proto(tf.make_ndarray(node.attr["value"].tensor).astype(np.float16))
        stored = frozen.graph.node.add(name=f"{node.name}/half", op="Const")
        stored.attr["value"].tensor.CopyFrom(half)
        stored.attr["dtype"].type = half.dtype
        node.op = "Cast"
        node.input.append(stored.name)
        node.attr["SrcT"].type = half.dtype
        node.attr["DstT"].type = node.attr["dtype"].type
        del node.attr["value"], node.attr["dtype"]
    return frozen
