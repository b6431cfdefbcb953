import pytest
from support.command import Ferry
from support.networks import COLOURS, colour_classifier, paint


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Ten pictures of each colour, in class folders."""
    folder = tmp_path_factory.mktemp("photos")
    for index in range(30):
        paint(folder / COLOURS[index // 10] / f"{index:02}.png", index // 10, seed=index)
    return folder


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return colour_classifier(tmp_path_factory.mktemp("source") / "colours.onnx")


@pytest.fixture(scope="session")
def model(build, tmp_path_factory, source, photos):
    folder = tmp_path_factory.mktemp("model")
    options = ("--calibrate", photos, "--preprocess", "unit", "--labels", photos)
    Ferry(build, folder, folder / "cache")("compile", source, "-o", "colours.ferry", *options)
    return folder / "colours.ferry"
