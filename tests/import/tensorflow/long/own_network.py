"""Fine-tunes a Keras network as a lab would, then runs the Keras example of docs/models.md.

Usage: PYTHONPATH=tests own_network.py DATA, where DATA is the test data set.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from against_tensorflow import FERRY, SOURCE, ferry, match_on_cpu
from frozen import Frozen
from keras import layers
from support.animals import CLASSES, sort_photos


def pretrained_mobilenet(data: Path) -> keras.Model:
    """Keras's MobileNet, with the weights of the data set's."""
    graph = Frozen.read(data / "models/tf-mobilenet/frozen_graph.pb").graph
    stored = {node.name: node.attr["value"].tensor for node in graph.node if node.op == "Const"}
    scopes = ["0", *(f"{i}_{kind}wise" for i in range(1, 14) for kind in ("depth", "point"))]
    norm = [f"BatchNorm/{name}" for name in ("gamma", "beta", "moving_mean", "moving_variance")]
    base = keras.applications.MobileNet((224, 224, 3), 0.25, include_top=False, weights=None)
    base.set_weights(
        [
            tf.make_ndarray(stored[f"MobilenetV1/Conv2d_{scope}/{name}"])
            for scope in scopes
            for name in ("depthwise_weights" if "depth" in scope else "weights", *norm)
        ]
    )
    return base


def fine_tune(base: keras.Model) -> keras.Model:
    photos = keras.utils.image_dataset_from_directory(
        "photos/train", image_size=(224, 224), batch_size=8
    ).cache()
    model = keras.Sequential(
        [
            keras.Input((224, 224, 3)),
            layers.RandomFlip("horizontal"),
            layers.Rescaling(1 / 127.5, -1),
            base,
            layers.GlobalAveragePooling2D(),
            layers.Dropout(0.2),
            layers.Dense(len(CLASSES), "softmax"),
        ]
    )
    # The new layer first, then the last block with it.
    for thawed, rate, epochs in (((), 1e-2, 8), (("conv_dw_13", "conv_pw_13"), 1e-4, 3)):
        for layer in base.layers:
            layer.trainable = layer.name in thawed
        model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
        model.fit(photos, epochs=epochs, shuffle=False, verbose=0)
    return model


def run_the_example() -> None:
    path = f"{FERRY.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    section = (SOURCE / "docs/models.md").read_text().split("### Keras\n")[1]
    example = section.split("```sh\n")[1].split("```")[0]
    subprocess.run(["bash", "-exc", example], env={**os.environ, "PATH": path}, check=True)


def main(data: Path) -> None:
    keras.utils.set_random_seed(0)
    sort_photos(data)
    model = fine_tune(pretrained_mobilenet(data))
    model.save("animals.keras")
    run_the_example()

    test = keras.utils.image_dataset_from_directory(
        "photos/test", image_size=(224, 224), shuffle=False
    )
    x = next(iter(test))[0].numpy()
    match_on_cpu("animals.pb", x, model.predict(x, verbose=0))

    answers = np.array(test.class_names)[model.predict(test, verbose=0).argmax(1)]
    truth = [Path(path).parent.name for path in test.file_paths]
    lines = ferry("classify", "--model", "animals.ferry", "--format", "json", *test.file_paths)
    ours = np.array([json.loads(line)["top"][0]["label"] for line in lines.splitlines()])
    scored = json.loads(
        ferry("eval", "--model", "animals.ferry", "--format", "json", "photos/test")
    )
    print(
        f"Of {len(truth)} photos, Keras has {np.mean(answers == truth):.1%} right and Ferry "
        f"{scored['top1']:.1%}. They give the same answer to {np.mean(ours == answers):.1%}."
    )
    assert abs(scored["top1"] - np.mean(ours == truth)) < 1e-3
    assert np.mean(answers == truth) > 0.7, "Keras learned too little for a comparison"
    assert np.mean(ours == answers) >= 0.95


if __name__ == "__main__":
    data_set = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        main(data_set)
