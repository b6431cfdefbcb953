"""The default model, with its real weights. They are downloaded unless the hub's cache has them."""


def test_all_convolutions_are_on_the_device_in_one_job(warm_ferry):
    report = warm_ferry.json("inspect", "resnet50")
    convolutions = [layer for layer in report["layers"] if layer["op"] == "Conv"]
    assert [layer["placement"] for layer in convolutions] == ["device"] * 53
    assert sum(layer["macs"] for layer in convolutions) == 4_087_136_256
    assert [layer["placement"] for layer in report["layers"] if layer["op"] == "Gemm"] == ["host"]
    assert report["transfers"] == {"to_device": 1, "to_host": 1}


def answers(ferry, data, device, count=None):
    """For each validation photo, its true class and the five that the model gives."""
    rows = (data / "photos" / "validation.txt").read_text().splitlines()[:count]
    truth = {str(data / "photos" / "validation" / n): int(i) for n, i in map(str.split, rows)}
    lines = ferry.lines("classify", "--device", device, "-", stdin="\n".join(truth))
    assert [line["file"] for line in lines] == list(truth)
    return [(truth[line["file"]], line["top"]) for line in lines]


def percent(flags):
    """To one decimal, as the README gives it."""
    return round(100 * sum(flags) / len(flags), 1)


def test_photos_get_their_labels(warm_ferry, data):
    for device in ("emu", "cpu"):
        photos = answers(warm_ferry, data, device, 24)
        assert sum(truth in [it["index"] for it in top] for truth, top in photos) >= 20
        assert photos[0][1][0]["label"] == "canoe"


def test_the_readmes_accuracy_on_all_photos(warm_ferry, data):
    """No CPU changes these: on each photo the best score leads by 2% or more."""
    on_emu, on_cpu = (
        [(truth, top[0]["index"]) for truth, top in answers(warm_ferry, data, device)]
        for device in ("emu", "cpu")
    )
    assert len(on_emu) == 650
    assert percent([ours == exact for ours, exact in zip(on_emu, on_cpu, strict=True)]) >= 98.3
    assert percent([truth == best for truth, best in on_emu]) >= 86.0
    assert percent([truth == best for truth, best in on_cpu]) == 86.2
