"""Keras's ResNet-50, with random weights."""

import keras
import numpy as np
import tensorflow as tf
from frozen import Frozen, randomise

PERIOD = 4099  # A prime, so that no two filters of a layer are alike.


def build_resnet50() -> keras.Model:
    # Without the softmax, whose outputs would all be near 0.001 and so hide errors.
    return randomise(keras.applications.ResNet50(weights=None, classifier_activation=None))


def with_patterned_weights(frozen: Frozen) -> Frozen:
    """The graph in a file small enough to keep: its weights are cut from a repeating pattern."""
    weights = {
        node.name: tf.make_ndarray(node.attr["value"].tensor)
        for node in frozen.graph.node
        if node.op == "Const" and len(node.attr["value"].tensor.tensor_content) >= 256
    }
    numbers = np.random.default_rng(0)
    longest = max(weight.size for weight in weights.values())
    made: dict[tuple[tuple[int, ...], int], list[str]] = {}
    with tf.Graph().as_default() as patterns, tf.name_scope("p"):
        period = numbers.uniform(-1, 1, PERIOD).astype(np.float32)
        pattern = tf.tile(period - period.mean(), [longest // PERIOD + 2])
        for node in frozen.graph.node:
            node.ClearField("experimental_debug_info")
            for attribute in {"_output_shapes", "use_cudnn_on_gpu"} & set(node.attr):
                del node.attr[attribute]
            if (weight := weights.get(node.name)) is None:
                continue
            middle = round(float(weight.mean()))
            alike = made.setdefault((weight.shape, middle), [])
            if len(alike) < (3 if weight.ndim == 1 else 1):
                part = tf.slice(pattern, [numbers.integers(PERIOD)], [weight.size])
                reach = np.sqrt(3 / np.prod(weight.shape[:-1])) if weight.ndim > 1 else 0.1
                alike.append((tf.reshape(part, weight.shape) * reach + middle).op.name)
            alike.append(alike.pop(0))
            node.op = "Identity"
            node.input.append(alike[-1])
            node.attr["T"].type = node.attr["dtype"].type
            del node.attr["value"], node.attr["dtype"]
    frozen.graph.node.extend(patterns.as_graph_def().node)
    return frozen
