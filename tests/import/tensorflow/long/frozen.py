"""Freezes Keras models, and runs frozen graphs in TensorFlow."""

from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Floats = NDArray[np.float32]

# What makes a training graph infer.
INFERENCE = {"is_training": False, "keep_prob": 1.0}


@dataclass
class Frozen:
    graph: tf.compat.v1.GraphDef
    outputs: list[str]

    @classmethod
    def read(cls, path: Path, *outputs: str) -> "Frozen":
        return cls(tf.compat.v1.GraphDef.FromString(path.read_bytes()), list(outputs))

    def write(self, path: Path) -> Path:
        path.write_bytes(self.graph.SerializeToString(deterministic=True))
        return path

    def inputs(self) -> dict[str, list[int]]:
        """Each placeholder's shape, with -1 where it is open."""
        return {
            node.name: [axis.size for axis in node.attr["shape"].shape.dim]
            for node in self.graph.node
            if node.op == "Placeholder" and node.name not in INFERENCE
        }

    def run(self, inputs: dict[str, Floats]) -> list[Floats]:
        switches = {n.name: INFERENCE[n.name] for n in self.graph.node if n.name in INFERENCE}
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(self.graph, name="")
            feeds = {f"{name}:0": value for name, value in {**inputs, **switches}.items()}
            return list(session.run([f"{name}:0" for name in self.outputs], feeds))

    def run_each(self, source: str, samples: Floats) -> list[Floats]:
        """The first output for each sample, from a graph whose batch may be fixed at 1."""
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(self.graph, name="")
            return [session.run(f"{self.outputs[0]}:0", {f"{source}:0": [x]}) for x in samples]


def freeze(model: keras.Model) -> Frozen:
    function = tf.function(lambda image: model(image, training=False))
    frozen = convert_variables_to_constants_v2(
        function.get_concrete_function(tf.TensorSpec(model.input_shape))
    )
    return Frozen(frozen.graph.as_graph_def(), [tensor.op.name for tensor in frozen.outputs])


def randomise(model: keras.Model) -> keras.Model:
    """Keras starts biases and batch norms at 0 and 1, which would hide mistakes with them."""
    numbers = np.random.default_rng(0)
    for weight in model.weights:
        if "kernel" not in weight.name and weight.dtype == "float32":
            middle = 1 if "gamma" in weight.name or "variance" in weight.name else 0
            weight.assign(middle + numbers.uniform(-0.3, 0.3, tuple(weight.shape)))
    return model
