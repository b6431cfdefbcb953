"""The source networks that record.py saved. Tests read the saved files, and never this one."""

import json
import struct
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

SAME = {"pads": [1, 1, 1, 1]}


@dataclass
class Source:
    file: str
    inputs: dict  # Shapes by name, without the batch.
    outputs: list
    floating: list = field(default_factory=list)  # The outputs that host arithmetic gives.
    options: list = field(default_factory=list)  # What opening the file takes.


class Network:
    """Builds an ONNX graph, in which values are their names."""

    def __init__(self, folder):
        self.folder, self.random = folder, np.random.default_rng(0)
        self.inputs, self.nodes, self.constants = {}, [], []

    def input(self, *shape, name="x"):
        self.inputs[name] = shape
        return name

    def constant(self, array, dtype=np.float32):
        name = f"k{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def integers(self, *numbers):
        return self.constant(numbers, np.int64)

    def op(self, kind, *inputs, name=None, **attributes):
        name = name or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name=name, **attributes))
        return name

    def filters(self, *shape):
        return self.random.normal(0, np.sqrt(1.5 / np.prod(shape[1:])), shape)

    def bias(self, count):
        return self.constant(self.random.normal(0, 0.2, count))

    def conv(self, x, inputs, outputs, kernel=(1, 1), group=1, **attributes):
        weights = self.constant(self.filters(outputs, inputs // group, *kernel))
        return self.op("Conv", x, weights, self.bias(outputs), group=group, **attributes)

    def deconv(self, x, inputs, outputs, kernel, group=1, **attributes):
        weights = self.constant(self.filters(inputs, outputs // group, *kernel))
        return self.op("ConvTranspose", x, weights, self.bias(outputs), group=group, **attributes)

    def dense(self, x, inputs, outputs, **attributes):
        weights = self.constant(self.filters(outputs, inputs))
        return self.op("Gemm", x, weights, self.bias(outputs), transB=1, **attributes)

    def exact_dense(self, x, inputs, outputs):
        """One power of two a row: any order of summing, so any CPU, gives the same floats."""
        weights = np.zeros((outputs, inputs))
        columns = self.random.permutation(max(inputs, outputs))[:outputs] % inputs
        weights[range(outputs), columns] = self.random.choice([-2, 1, 2, 4], outputs)
        return self.op("Gemm", x, self.constant(weights), self.bias(outputs), transB=1)

    def norm(self, x, channels):
        parts = [self.constant(self.random.uniform(0.5, 1.5, channels)) for _ in range(4)]
        return self.op("BatchNormalization", x, *parts)

    def prelu(self, x, channels):
        return self.op("PRelu", x, self.constant(self.random.uniform(-0.3, 0.6, (channels, 1, 1))))

    def clip(self, x, low, high):
        return self.op("Clip", x, self.constant(low), self.constant(high))

    def silu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", x))

    def resize(self, x, y_factor, x_factor, **attributes):
        return self.op("Resize", x, "", self.constant([1, 1, y_factor, x_factor]), **attributes)

    def reshape(self, x, *shape):
        return self.op("Reshape", x, self.integers(*shape))

    def slice(self, x, starts, ends, axes, steps):
        return self.op("Slice", x, *(self.integers(*it) for it in (starts, ends, axes, steps)))

    def save(self, *exact, floating=()):
        outputs = [*exact, *floating]
        graph = helper.make_graph(
            self.nodes,
            self.folder.name,
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])
                for name, shape in self.inputs.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            self.constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
        onnx.save(model, self.folder / "source.onnx")
        return Source("source.onnx", self.inputs, outputs, list(floating))


def convolutions(n):
    """A folded stem, each window setting, groups, and more channels than any array is wide."""
    x = n.op("Relu", n.conv(n.input(3, 13, 11), 3, 6, (3, 3), strides=[2, 1], pads=[1, 0, 2, 1]))
    x = n.conv(x, 6, 9, (2, 3), group=3, dilations=[2, 3], strides=[1, 2], pads=[0, 2, 1, 3])
    x = n.clip(n.conv(x, 9, 18, (3, 3), group=9, **SAME), 0, 6)
    x = n.conv(n.op("Relu", n.conv(x, 18, 72, group=6)), 72, 4)
    settings = {"strides": [2, 3], "pads": [1, 0, 2, 1], "output_padding": [1, 2]}
    x = n.op("LeakyRelu", n.deconv(x, 4, 4, (3, 2), group=2, dilations=[1, 2], **settings))
    return n.save(n.deconv(x, 4, 1, (2, 2)))


def fusions(n):
    """Each tail of clamp(slope(head) + residual), and each part of one as a layer of its own."""
    a = n.op("LeakyRelu", n.conv(n.input(4, 5, 4), 4, 5, (3, 3), **SAME), alpha=0.2)
    b = n.op("Relu", n.op("Add", n.norm(n.conv(a, 5, 5), 5), a))
    c = n.clip(n.op("Add", b, n.prelu(n.conv(b, 5, 5), 5)), -0.5, 2.5)
    d = n.op("Add", n.conv(c, 5, 5), n.input(5, 5, 4, name="other"))
    alone = [
        n.op("Relu", d),
        n.clip(d, -1, 0.75),
        n.prelu(d, 5),
        n.op("LeakyRelu", d, alpha=0.3),
        n.op("Relu", n.norm(d, 5)),
    ]
    total = n.op("Add", n.op("Add", n.op("Add", alone[0], alone[1]), alone[2]), c)
    total = n.op("Add", n.op("LeakyRelu", n.op("Add", total, alone[3]), alpha=0.5), alone[4])
    return n.save(d, total)


def pools(n):
    """Each pool, alone and with a tail; Upsample; Concat on and off a word's boundary."""
    x = n.conv(n.input(2, 7, 8), 2, 3, (3, 3), **SAME)
    window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}
    largest = n.op("MaxPool", x, **window)
    mean = n.op("AveragePool", x, **window)
    padded = n.op("Relu", n.op("AveragePool", x, count_include_pad=1, **window))
    sparse = n.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], dilations=[1, 3], ceil_mode=1)
    summed = n.op(
        "Relu", n.op("Add", n.op("LeakyRelu", n.op("MaxPool", x, **window), alpha=0.4), mean)
    )
    joined = n.op("Concat", largest, mean, padded, summed, axis=1)
    wide = n.op("Relu", n.conv(joined, 12, 64, group=4))
    aligned = n.op("Concat", wide, padded, axis=1)
    larger = n.resize(n.conv(joined, 12, 2), 2, 3, mode="nearest")
    coarse = n.op("GlobalAveragePool", x)
    merged = n.op("Relu", n.op("Add", n.resize(coarse, 4, 3, mode="nearest"), mean))
    means = n.clip(n.op("GlobalAveragePool", aligned), 0, 2)
    return n.save(joined, sparse, larger, merged, means, n.op("GlobalMaxPool", x))


def gates(n):
    """SiLU, HardSwish, and squeeze-excite as convolutions, as Gemm, and by pixel."""
    x = n.silu(n.conv(n.input(3, 6, 6), 3, 8, (3, 3), **SAME))
    x = n.silu(n.conv(x, 8, 8, (3, 3), group=8, **SAME))
    gate = n.conv(n.silu(n.conv(n.op("GlobalAveragePool", x), 8, 3)), 3, 8)
    x = n.op("HardSwish", n.conv(n.op("Mul", x, n.op("Sigmoid", gate)), 8, 8))
    means = n.op("Flatten", n.op("GlobalAveragePool", x))
    gate = n.exact_dense(n.op("Relu", n.exact_dense(means, 8, 4)), 4, 8)
    x = n.conv(n.op("Mul", x, n.reshape(n.op("HardSigmoid", gate), -1, 8, 1, 1)), 8, 6)
    x = n.op("Mul", x, n.op("Sigmoid", n.conv(x, 6, 1)))
    return n.save(n.conv(n.op("Mul", x, n.conv(x, 6, 6)), 6, 4))


def layout(n):
    """YOLO's Focus, a ShuffleNet unit, slices of channels, and space to depth and back."""
    x = n.input(2, 8, 8)
    parts = [n.slice(x, [row, column], [8, 8], [2, 3], [2, 2]) for row, column in np.ndindex(2, 2)]
    x = n.op("Relu", n.conv(n.op("Concat", *parts, axis=1), 8, 12))
    n.nodes.append(helper.make_node("Split", [x], ["kept", "rest"], "split", axis=1, num_outputs=2))
    x = n.op("Concat", "kept", n.conv("rest", 6, 6, (3, 3), group=6, **SAME), axis=1)
    x = n.op("Transpose", n.reshape(x, -1, 2, 6, 4, 4), perm=[0, 2, 1, 3, 4])
    x = n.conv(n.slice(n.reshape(x, -1, 12, 4, 4), [1], [11], [1], [1]), 10, 3)
    x = n.conv(n.op("SpaceToDepth", x, blocksize=2), 12, 8)
    return n.save(n.conv(n.op("DepthToSpace", x, blocksize=2, mode="CRD"), 2, 4))


def sequence(n):
    x = n.op("Relu", n.conv(n.input(4, 24), 4, 6, (5,), pads=[2, 1]))
    x = n.op("MaxPool", x, kernel_shape=[2], strides=[2])
    x = n.op("Relu", n.op("Add", x, n.conv(x, 6, 6, (3,), dilations=[2], pads=[2, 2])))
    return n.save(n.deconv(x, 6, 3, (2,), strides=[2]))


def channels_last(n):
    """As Keras exports, with Transposes around each convolution, and a MatMul at each pixel."""

    def conv(x, *settings):
        y = n.conv(n.op("Transpose", x, perm=[0, 3, 1, 2]), *settings)
        return n.op("Transpose", y, perm=[0, 2, 3, 1])

    x = n.op("Relu", conv(n.input(7, 6, 3), 3, 5, (3, 3)))
    x = conv(n.op("Add", x, conv(x, 5, 5)), 5, 4)
    return n.save(x, floating=[n.op("MatMul", x, n.constant(n.filters(4, 2)))])


def segmenter(n):
    """A U-Net with bilinear upsampling by 2 and by 4."""
    skip = n.op("Relu", n.conv(n.input(3, 8, 8), 3, 4, (3, 3), strides=[2, 2], **SAME))
    x = n.conv(n.op("MaxPool", skip, kernel_shape=[2, 2], strides=[2, 2]), 4, 4)
    twice = n.resize(x, 2, 2, mode="linear", coordinate_transformation_mode="align_corners")
    fine = n.resize(n.conv(n.op("Concat", twice, skip, axis=1), 8, 4), 2, 2, mode="linear")
    return n.save(n.conv(n.op("Add", fine, n.resize(x, 4, 4, mode="linear")), 4, 3))


def classifier(n):
    x = n.op("Relu", n.conv(n.input(3, 8, 8), 3, 6, (3, 3), name="stem"), name="features")
    x = n.op("MaxPool", n.conv(x, 6, 5, name="mix"), kernel_shape=[3, 3], strides=[3, 3])
    return n.save(floating=[n.dense(n.op("Flatten", x), 20, 4, name="logits")])


def qdq(n):
    """Quantised elsewhere: signed and unsigned maps, and weights by channel and by tensor."""

    def rounded(x, scale, zero, dtype):
        coding = n.constant(scale), n.constant(zero, dtype)
        return n.op("DequantizeLinear", n.op("QuantizeLinear", x, *coding), *coding)

    def conv(x, shape, by_channel):
        weights = n.filters(*shape)
        scales = np.abs(weights).max((1, 2, 3) if by_channel else None) / 127
        codes = n.constant(np.rint(weights / np.reshape(scales, (-1, 1, 1, 1))), np.int8)
        zeros = n.constant(np.zeros_like(scales), np.int8)
        weights = n.op("DequantizeLinear", codes, n.constant(scales), zeros, axis=0)
        return n.op("Conv", x, weights, n.bias(shape[0]))

    x = rounded(n.input(3, 8, 8), 0.031, 3, np.int8)
    x = rounded(n.op("Relu", conv(x, (6, 3, 3, 3), True)), 0.02, 0, np.uint8)
    x = rounded(n.op("MaxPool", x, kernel_shape=[2, 2]), 0.02, 0, np.uint8)
    y = rounded(conv(x, (6, 6, 1, 1), False), 0.07, 120, np.uint8)
    return n.save(rounded(n.op("Add", x, y), 0.09, -20, np.int8))


def host(n):
    """Every operator on the host, and each parameter at some value that is not its default."""
    x = n.input(4, 3, 5)
    row = n.slice(x, [1, 4], [4, 0], [1, 3], [2, -2])
    positive = n.op("Add", n.op("Abs", row), n.constant([0.5, 1.5]))
    other = n.op("Transpose", n.reshape(row, -1, 3, 2, 2), perm=[0, 3, 1, 2])
    functions = "Sigmoid Tanh Exp Neg Floor Ceil Round Erf Softplus HardSwish Relu"
    y = [n.op(kind, row) for kind in functions.split()]
    y += [n.op(kind, positive) for kind in ("Log", "Sqrt", "Reciprocal")]
    y += [n.op(kind, positive, other) for kind in ("Add", "Sub", "Mul", "Pow", "Max", "Min")]
    y += [
        n.op("Div", other, positive),
        n.op("Elu", row, alpha=0.7),
        n.op("HardSigmoid", row, alpha=0.3, beta=0.4),
        n.op("LeakyRelu", row, alpha=0.15),
        n.clip(row, -0.6, 0.9),
        n.prelu(row, 2),
        n.norm(row, 2),
        n.op("Concat", row, other, axis=3),
        n.op("Softmax", row, axis=2),
        n.op("LogSoftmax", row, axis=3),
        n.op("ReduceMean", x, n.integers(1, 3), keepdims=0),
        n.op("ReduceSum", x, n.integers(1, 2)),
        n.op("ReduceMax", x, n.integers(3), keepdims=0),
        n.op("ReduceMin", x, n.integers(1)),
        # Floor makes ties, in which the first and the last index differ.
        n.op("ArgMax", n.op("Floor", x), axis=3, keepdims=0, select_last_index=1),
        n.op("ArgMax", n.op("Floor", x), axis=2, keepdims=0),
        n.op("ArgMax", n.op("Floor", x), axis=1, select_last_index=1),
        n.op("MatMul", row, n.op("Transpose", other, perm=[0, 1, 3, 2])),
        n.op("LRN", x, size=3, alpha=0.4, beta=0.6, bias=1.5),
        n.op("Gather", row, n.integers(2, 0, 0, 1), axis=2),
        n.op("Pad", row, n.integers(0, 1, -1, 2, 0, 0, 1, 0), n.constant(0.25)),
        n.op("Expand", n.op("GlobalAveragePool", x), n.integers(1, 1, 2, 1)),
        n.dense(n.op("Flatten", row), 12, 3),
        n.resize(row, 2, 3, mode="nearest"),
        n.resize(row, 1.7, 2.5, mode="nearest", nearest_mode="ceil"),
        n.resize(row, 1.7, 2.5, mode="linear"),
        n.resize(row, 1.7, 2.5, mode="cubic", cubic_coeff_a=-0.5),
    ]
    pads = n.integers(0, 0, 2, 0, 0, 0, 1, 1)
    y += [n.op("Pad", row, pads, mode=mode) for mode in ("edge", "reflect", "wrap")]

    # Two maps a sample are not one feature map, so these convolutions stay on the host too.
    maps = n.reshape(x, -1, 2, 3, 5)
    window = {"strides": [1, 2], "dilations": [2, 1], "pads": [1, 2, 0, 1]}
    windows = [
        n.conv(maps, 2, 4, (2, 3), group=2, **window),
        n.deconv(maps, 2, 2, (2, 3), group=2, output_padding=[0, 1], **window),
        n.op("MaxPool", maps, kernel_shape=[2, 3], **window),
        n.op("AveragePool", maps, kernel_shape=[2, 3], **window),
        n.op("AveragePool", maps, kernel_shape=[4, 5], pads=[1, 2, 3, 4], count_include_pad=1),
    ]
    by_sample = n.op("Concat", n.op("Shape", x, end=1), n.integers(-1), axis=0)
    y += [n.op("Reshape", it, by_sample) for it in windows]
    return n.save(n.conv(x, 4, 2), floating=y)


def host_only(n):
    """A file with no device layer, though a later release could put some of these there."""
    x = n.silu(n.input(3, 4, 4))
    return n.save(floating=[n.op("MaxPool", x, kernel_shape=[2, 2])])


def tensorflow(n):
    """A table names values as the importer does. Only TensorFlow has symmetric padding."""

    def node(name, op, *inputs, **attributes):
        text = f'node {{ name: "{name}" op: "{op}"' + "".join(f' input: "{it}"' for it in inputs)
        for key, value in attributes.items():
            text += f' attr {{ key: "{key}" value {{ {value} }} }}'
        return text + " }\n"

    def dimensions(shape):
        return " ".join(f"dim {{ size: {size} }}" for size in shape)

    def constant(name, array, dtype="DT_FLOAT", key="float_val"):
        numbers = " ".join(f"{key}: {number:.3g}" for number in np.ravel(array))
        tensor = f"dtype: {dtype} tensor_shape {{ {dimensions(np.shape(array))} }} {numbers}"
        return node(name, "Const", dtype=f"type: {dtype}", value=f"tensor {{ {tensor} }}")

    shape = f"shape {{ {dimensions([-1, 5, 6, 3])} }}"
    window = {"strides": "list { i: 1 i: 2 i: 2 i: 1 }", "padding": 's: "SAME"'}
    nodes = [
        node("x", "Placeholder", dtype="type: DT_FLOAT", shape=shape),
        constant("amounts", [[0, 0], [2, 1], [0, 3], [0, 0]], "DT_INT32", "int_val"),
        node("padded", "MirrorPad", "x", "amounts", mode='s: "SYMMETRIC"'),
        constant("weights", n.random.normal(0, 0.4, (2, 2, 3, 4))),
        node("conv", "Conv2D", "padded", "weights", **window),
        constant("bias", n.random.normal(0, 0.2, 4)),
        node("biased", "BiasAdd", "conv", "bias"),
        node("relu", "Relu6", "biased"),
        node("y", "MaxPool", "relu", ksize="list { i: 1 i: 2 i: 2 i: 1 }", **window),
    ]
    (n.folder / "source.pbtxt").write_text("".join(nodes))
    return Source("source.pbtxt", {"x": (5, 6, 3)}, ["y"])


def caffe(n):
    """Layers that work in place share a blob's name, which a table must tell apart."""

    def record(number, payload):
        def varint(it):
            return bytes([it]) if it < 128 else bytes([it & 127 | 128]) + varint(it >> 7)

        return varint(number << 3 | 2) + varint(len(payload)) + payload

    def weights(name, *shape):
        blobs = (
            record(7, record(7, record(1, bytes(it.shape))) + record(5, np.float32(it).tobytes()))
            for it in (n.filters(*shape), n.random.normal(0, 0.2, shape[0]))
        )
        return record(100, record(1, name.encode()) + b"".join(blobs))

    (n.folder / "source.prototxt").write_text(
        """layer { name: "x" type: "Input" top: "x"
        input_param { shape { dim: 1 dim: 3 dim: 8 dim: 8 } } }
layer { name: "conv1" type: "Convolution" bottom: "x" top: "a"
        convolution_param { num_output: 4 kernel_size: 3 } }
layer { name: "relu1" type: "ReLU" bottom: "a" top: "a" }
layer { name: "conv2" type: "Convolution" bottom: "a" top: "b"
        convolution_param { num_output: 4 kernel_size: 1 } }
layer { name: "sum" type: "Eltwise" bottom: "a" bottom: "b" top: "c" }
layer { name: "relu2" type: "ReLU" bottom: "c" top: "c" }
layer { name: "y" type: "Pooling" bottom: "c" top: "y"
        pooling_param { pool: AVE kernel_size: 3 stride: 2 } }
"""
    )
    stored = weights("conv1", 4, 3, 3, 3) + weights("conv2", 4, 4, 1, 1)
    (n.folder / "source.caffemodel").write_bytes(stored)
    return Source(
        "source.prototxt", {"x": (3, 8, 8)}, ["y"], options=["--weights", "source.caffemodel"]
    )


def transformers(n):
    """A Hugging Face ResNet, whose preprocessing alone rounds a crop's margin down."""
    tensors = {"classifier.1.weight": n.filters(4, 4), "classifier.1.bias": n.filters(1, 4)[0]}
    block = "encoder.stages.0.layers.0.layer"
    units = {"embedder.embedder": (3, 7), f"{block}.0": (4, 3), f"{block}.1": (4, 3)}
    for unit, (inputs, size) in units.items():
        tensors[f"resnet.{unit}.convolution.weight"] = n.filters(4, inputs, size, size)
        for part in ("weight", "bias", "running_mean", "running_var"):
            tensors[f"resnet.{unit}.normalization.{part}"] = n.random.uniform(0.5, 1, 4)
    header, data = {}, b""
    for name, array in tensors.items():
        start, data = len(data), data + np.float32(array).tobytes()
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()

    folder = n.folder / "source"
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    labels = dict(enumerate(["north", "east", "south", "west"]))
    processor = {"image_processor_type": "ConvNextImageProcessor", "size": 12, "crop_pct": 0.8}
    (folder / "config.json").write_text(json.dumps({"model_type": "resnet", "id2label": labels}))
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return Source("source", {"input": (3, 12, 12)}, ["logits"], ["logits"])
