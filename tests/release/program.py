"""Uses every public name and keyword of release 0.1's Python package."""

import inspect
import logging
from dataclasses import astuple
from pathlib import Path

import ferry
import ferry.ray
import numpy as np
from PIL import Image
from released import CLASSIFIER, LABELS, PICTURE, RECORDED, assert_close, softmax

SOURCE = RECORDED / "classifier/source.onnx"
X = np.load(RECORDED / "classifier/x.npy")
LOGITS = np.load(RECORDED / "classifier/auto.npz")["logits"]
PICTURE_LOGITS = np.load(RECORDED / "classifier/auto-picture.npz")["logits"]


def code_of(call):
    try:
        call()
    except ferry.Error as error:
        return error.code


def check_best(predictions, count):
    scores = softmax(PICTURE_LOGITS[0])
    best = np.argsort(-scores)[:count]
    assert all(isinstance(it, ferry.Prediction) for it in predictions)
    assert [(it.index, it.label) for it in predictions] == [(i, LABELS[i]) for i in best]
    assert_close([it.score for it in predictions], scores[best])


def use_values():
    names = "Classifier Error ImageLike Layer Model Options Prediction Preprocessing TensorInfo"
    for name in *names.split(), "__version__":
        assert name in ferry.__all__ and getattr(ferry, name), name
    assert ferry.Prediction(1, "a", 0.5) == ferry.Prediction(index=1, label="a", score=0.5)
    assert astuple(ferry.Prediction(1, "a", 0.5)) == (1, "a", 0.5)
    assert astuple(ferry.TensorInfo(name="x", shape=(1, 2))) == ("x", (1, 2))
    layer = ferry.Layer(name="a", op="Gemm", on_device=False, reason="b")
    assert astuple(layer) == ("a", "Gemm", False, "b")
    error = ferry.Error(message="why", code="io")
    assert isinstance(error, Exception) and error.code == "io"
    assert (str(ferry.Error("why")), ferry.Error("why").code) == ("why", "invalid_argument")


def use_model():
    options = ferry.Options(
        device="emu",
        overlay="small",
        threads=1,
        batch=2,
        queue=8,
        max_memory=1 << 30,
        timeout=60.0,
        network=False,
        cache=False,
    )
    model = ferry.Model(name=CLASSIFIER, **options)
    assert (model.device, model.labels) == ("emu", LABELS)
    assert [(it.name, it.shape) for it in model.inputs] == [("x", (1, 3, 8, 8))]
    assert model.outputs == [ferry.TensorInfo("logits", (1, 4))]
    first, *_, last = model.layers
    assert (first.name, first.op, first.on_device) == ("stem", "Conv", True)
    assert isinstance(last, ferry.Layer) and last.reason and not last.on_device

    assert model.run(X).dtype == np.float32
    assert_close(model.run(x=np.float64(X)), LOGITS)
    assert_close(model.run({"x": X})["logits"], LOGITS)
    assert_close(model.run(PICTURE), PICTURE_LOGITS)
    assert code_of(lambda: model.run(X[:, :2])) == "invalid_argument"
    assert code_of(lambda: ferry.Model("./missing.onnx", device="emu")) == "not_found"
    return model


def use_classifier(model):
    classifier = ferry.Classifier(model=model)
    assert classifier.model is model
    file, image = PICTURE.read_bytes(), Image.open(PICTURE)
    pictures = [PICTURE, str(PICTURE), file, bytearray(file), memoryview(file), image]
    pictures += [np.asarray(image), np.asarray(image.convert("RGBA"))]
    for picture in pictures:
        check_best(classifier.classify(picture), 4)
    answers = classifier.classify(x=pictures, top=2)
    assert len(answers) == len(pictures)
    for answer in answers:
        check_best(answer, 2)
    grey = image.convert("L")
    assert classifier.classify(np.asarray(grey)) == classifier.classify(grey.convert("RGB"))

    good, bad = classifier.stream(images=iter([PICTURE, Path("missing.png")]), top=1)
    check_best(good, 1)
    assert isinstance(bad, ferry.Error) and bad.code == "not_found"
    check_best(ferry.Classifier(str(CLASSIFIER), device="emu").classify(PICTURE, 3), 3)
    assert inspect.signature(ferry.Classifier).parameters["model"].default == "resnet50"


def use_source_options():
    steps = ferry.Preprocessing(
        resize_shorter=11,
        resize_height=0,
        resize_width=0,
        crop=8,
        crop_rounds_down=False,
        interpolation="bicubic",
        antialias=True,
        bgr=True,
        scale=0.004,
        mean=(0.4, 0.5, 0.6),
        deviation=(0.15, 0.2, 0.25),
    )
    table = RECORDED / "classifier/auto.table"
    model = ferry.Model(
        SOURCE,
        device="emu",
        calibrate=table,
        precision="auto",
        preprocessing=steps,
        labels="labels.txt",
    )
    assert model.labels == ["a", "b", "c", "d"]
    assert_close(model.run(PICTURE), PICTURE_LOGITS)

    def on_cpu(preprocessing):
        return ferry.Model(SOURCE, device="cpu", preprocessing=preprocessing).run(PICTURE)

    bilinear = on_cpu(ferry.Preprocessing(interpolation="bilinear"))
    assert_close(on_cpu(ferry.Preprocessing()), bilinear)
    assert not np.allclose(on_cpu(ferry.Preprocessing(interpolation="nearest")), bilinear)

    calls, errors = [], []
    for precision in "int8", "int16":
        fitted = ferry.Model(
            SOURCE,
            device="emu",
            calibrate="photos",
            precision=precision,
            preprocessing="unit",
            progress=lambda task, done, total: calls.append((task, done, total)),
        )
        errors.append(np.abs(fitted.run(PICTURE) - on_cpu("unit")).max())
    assert calls and max(errors) < 0.2 and errors[0] != errors[1]

    cut = ferry.Model(
        SOURCE,
        device="cpu",
        input_nodes=["features"],
        output_nodes=["mix"],
        input_shapes={"features": [1, 6, 2, 3]},
    )
    assert cut.outputs[0].shape == (1, 5, 2, 3)

    caffe = RECORDED / "caffe"
    x = np.load(caffe / "x.npy")
    stored = {"weights": caffe / "source.caffemodel", "calibrate": caffe / "int8.table"}
    y = ferry.Model(caffe / "source.prototxt", device="emu", **stored).run(x)
    assert np.array_equal(y, np.load(caffe / "int8.npz")["y"])
    seeded = ferry.Model(caffe / "source.prototxt", device="emu", random_weights=True).run(x)
    assert seeded.shape == y.shape and not np.array_equal(seeded, y)


def use_notes():
    notes = []
    handler = logging.Handler()
    handler.emit = notes.append
    logging.getLogger("ferry").addHandler(handler)
    ferry.Model(CLASSIFIER, device="emu", precision="int8")  # It is quantised already.
    assert notes


def use_ray():
    """Only the call's form, since a cluster takes long to start."""
    signature = inspect.signature(ferry.ray.classify)
    given = signature.bind("rows", "resnet18", column="path", top=1, actors=2, threads=1).arguments
    expected = {"dataset": "rows", "model": "resnet18", "column": "path", "top": 1, "actors": 2}
    assert given.items() >= expected.items()
    defaults = [signature.parameters[it].default for it in ("model", "column", "top")]
    assert defaults == ["resnet50", "bytes", 5]


if __name__ == "__main__":
    use_values()
    use_classifier(use_model())
    use_source_options()
    use_notes()
    use_ray()
    print("done")
