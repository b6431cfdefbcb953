"""Writes the ONNX seeds beside it. From tests/: python -m fuzz.write_onnx_seeds"""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper
from support.networks import Network
from support.onnx_files import integers, save, several, typed

RUNTIME = "com.microsoft"


def host_operators(n, x):
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    x = n.op("FusedConv", x, *n.weights(2, 2, 1, 1), domain=RUNTIME, activation="Relu")
    x = n.op("MaxUnpool", *several(n, 2, "MaxPool", x, **window), **window)
    x = n.op("Resize", x, "", n.constant([1, 1, 0.5, 0.5]), mode="cubic", antialias=1)
    x = n.op("GroupNormalization", x, n.constant([1, 2]), n.constant([0, 1]), num_groups=1)
    x = n.op("Where", n.op("Greater", x, n.constant(1)), n.op("CumSum", x, integers(n, 2)), x)
    _, steps = several(
        n,
        2,
        "LSTM",
        n.op("Reshape", x, integers(n, [4, 1, 2])),
        n.weights(1, 8, 2)[0],
        n.weights(1, 8, 2)[0],
        hidden_size=2,
    )
    best, places = several(n, 2, "TopK", n.op("Reshape", steps, integers(n, [2])), integers(n, [2]))
    places = n.op("Unsqueeze", places, integers(n, [1]))
    return n.op("ScatterND", best, places, n.op("GatherND", best, places))


def quantised(n, x):
    def nibbles(*shape):
        tensor = helper.make_tensor("", TensorProto.INT4, shape, [3] * np.prod(shape))
        return n.op("Constant", name="nibbles", value=tensor)

    coding = n.constant(0.1), typed(n, np.uint8(3))
    codes = n.op("Clip", n.op("QuantizeLinear", x, *coding), "", typed(n, np.uint8(127)))
    weights = n.op(
        "DequantizeLinear",
        nibbles(2, 2, 3, 3),
        n.constant(np.ones((2, 2, 3, 2))),
        axis=3,
        block_size=2,
    )
    x = n.op("Conv", n.op("DequantizeLinear", codes, *coding), weights)
    x = n.op("Quant", x, *map(n.constant, (0.5, 0, 4)), domain="qonnx.custom_op.general")
    codes, scale, zero = several(n, 3, "DynamicQuantizeLinear", n.op("Flatten", x))
    sums = n.op("MatMulInteger", codes, typed(n, np.ones((8, 3), np.int8)), zero)
    x = n.op("Mul", n.op("Cast", sums, to=TensorProto.FLOAT), scale)
    packed = typed(n, np.ones((2, 1, 8), np.uint8)), n.constant([1, 2])
    x = n.op("MatMulNBits", x, *packed, domain=RUNTIME, K=3, N=2, block_size=16)
    return n.op("QuantizeLinear", x, *coding)


if __name__ == "__main__":
    for body in (host_operators, quantised):
        network = Network()
        path = Path(__file__).with_name(f"{body.__name__}.onnx")
        save(network, path, body(network, network.input(2, 4, 4)), 21)
