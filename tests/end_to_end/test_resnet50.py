"""The default model, with its real weights. They are downloaded unless the hub's cache has them."""


def test_all_convolutions_are_on_the_device_in_one_job(warm_ferry):
    report = warm_ferry.json("inspect", "resnet50")
    convolutions = [layer for layer in report["layers"] if layer["op"] == "Conv"]
    assert [layer["placement"] for layer in convolutions] == ["device"] * 53
    assert sum(layer["macs"] for layer in convolutions) == 4_087_136_256
    assert [layer["placement"] for layer in report["layers"] if layer["op"] == "Gemm"] == ["host"]
    assert report["transfers"] == {"to_device": 1, "to_host": 1}


def test_photos_get_their_labels(warm_ferry, data):
    rows = (data / "photos" / "validation.txt").read_text().splitlines()[:24]
    truth = {str(data / "photos" / "validation" / n): int(i) for n, i in map(str.split, rows)}
    on_emu = warm_ferry.lines("classify", "--device", "emu", *truth)
    on_cpu = warm_ferry.lines("classify", "--device", "cpu", *truth)

    for lines in (on_emu, on_cpu):
        right = [truth[line["file"]] in [entry["index"] for entry in line["top"]] for line in lines]
        assert sum(right) >= 20
        assert lines[0]["top"][0]["label"] == "canoe"
    same = [
        a["top"][0]["index"] == b["top"][0]["index"] for a, b in zip(on_emu, on_cpu, strict=True)
    ]
    assert sum(same) >= 21
