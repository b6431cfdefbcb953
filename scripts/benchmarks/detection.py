"""Each trained detector's mAP, cycles and projected speed, and what its boxes cost the host."""

from dataclasses import dataclass
from pathlib import Path

from .commands import BIN, ferry, ferry_json, run, table


@dataclass(frozen=True)
class Detector:
    title: str
    file: str  # Under detection/models, or else a named model.
    reference: float  # In its own framework, on the same photos.
    options: str = ""  # A word with a slash is a path under detection/.
    faces: bool = False  # They are few, so they are scored at IoU 0.5.
    iou: float | None = None  # Of suppression, if the reference's is not the default.
    calibration: str = "coco/calibration/images"


DETECTORS = [
    Detector("YOLOv5n, 640", "yolov5n/yolov5n.onnx", 31.7),
    Detector("YOLOv8n, 640, dynamic INT8", "yolov8n-dynamic-int8/yolov8n_int8.onnx", 41.3),
    Detector("YOLOv8n, 320, QDQ", "yolov8n-qdq/yolov8n_int8.onnx", 28.3),
    Detector("YOLOX-nano, 416", "yolox-nano/yolox_nano.onnx", 30.1, "--head yolox"),
    Detector("NanoDet-m, 320", "nanodet-m/nanodet_m_320.onnx", 26.2, "--head nanodet"),
    Detector("YuNet, 640", "yunet/yunet_n_640_640.onnx", 99.5, "--head yunet", faces=True),
    Detector("DETR, 1056", "detr-resnet-50", 45.3),
    Detector(
        "Yolo-Fastest 1.1, 320, Darknet",
        "yolo-fastest-1.1/yolo-fastest-1.1.cfg",
        14.5,
        "--weights models/yolo-fastest-1.1/yolo-fastest-1.1.weights",
    ),
    Detector(
        "PicoDet-XS, 320, with NMS",
        "picodet-xs-nms/picodet_xs_320_lcnet_postprocessed.onnx",
        26.5,
        "--head boxes --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 --antialias off",
    ),
    Detector(
        "yoloface-500k, 352x288, Darknet",
        "yoloface-500k/yoloface-500k-v2.cfg",
        93.1,
        "--weights models/yoloface-500k/yoloface-500k-v2.weights",
        faces=True,
        iou=0.3,
    ),
    Detector(
        "YuFaceDetectNet, 320x240, Caffe SSD",
        "yuface-ssd-caffe/yufacedetectnet-open-v1.prototxt",
        91.9,
        "--weights models/yuface-ssd-caffe/yufacedetectnet-open-v1.caffemodel"
        " --bgr --mean 104,117,123 --antialias off",
        faces=True,
    ),
    Detector(
        "ResNet-10 SSD, 300, TensorFlow",
        "res10-ssd-tf/opencv_face_detector.pbtxt",
        88.9,
        "--weights models/res10-ssd-tf/opencv_face_detector_uint8.pb --input-shape 1x300x300x3"
        " --bgr --mean 104,177,123 --antialias off",
        faces=True,
    ),
    Detector(
        "DenseBox, 640x360, Caffe",
        "densebox/face_detection_360_640.prototxt",
        98.2,
        "--weights models/densebox/face_detection_360_640.caffemodel --head densebox",
        faces=True,
        calibration="../photos/calibration",  # COCO's 32 hardly have a face that it finds.
    ),
]


def _compiled(detector: Detector, work: Path) -> Path:
    return work / f"{Path(detector.file).parts[0]}.ferry"


def _row(detector: Detector, data: Path, work: Path) -> list[str]:
    named = not (data / "models" / detector.file).exists()
    source = detector.file if named else data / "models" / detector.file
    options = [data / it if "/" in it else it for it in detector.options.split()]
    model = _compiled(detector, work)
    samples = [] if named else ["--calibrate", data / detector.calibration]
    ferry("compile", source, *options, *samples, "-o", model)

    photos = data / ("faces" if detector.faces else "coco/validation")
    truth = (photos / "images", "--truth", photos / "instances.json")
    iou = ["--iou", detector.iou] if detector.iou else []
    cpu, emu = (
        ferry_json("eval", *truth, *iou, "--model", *it)["map50" if detector.faces else "map"]
        for it in ((source, *options, "--device", "cpu"), (model, "--device", "emu"))
    )
    plan = ferry_json("inspect", model, "--batch", 4, "--overlay", "u250")
    return [
        detector.title + (", faces" if detector.faces else ""),
        f"{detector.reference:.1f}",
        f"{100 * cpu:.1f}",
        f"{100 * emu:.1f}",
        f"{plan['estimated_cycles'] / 1000:,.0f} k",
        f"{plan['projected']['device_images_per_second']:,.0f}",
    ]


def accuracy_table(data: Path, work: Path) -> str:
    work.mkdir(parents=True, exist_ok=True)
    heading = ["", "Reference", "`cpu`", "`emu`", "Cycles an image", "Projected images/s"]
    return table([heading, *(_row(it, data, work) for it in DETECTORS)])


def host_cost(data: Path, work: Path) -> str:
    """After accuracy_table(), which compiles the model."""
    model, photos = _compiled(DETECTORS[0], work), data / "coco/validation/images"
    cost = run(BIN / "detection_cost", model, photos).json()
    rows = {
        "Letterboxing an RGB frame": cost["letterbox_ms"],
        "Thresholding, decoding and suppression": cost["boxes_ms"],
        "Both": cost["letterbox_ms"] + cost["boxes_ms"],
        "Packing the input for the device": cost["pack_ms"],
        "All of the host's work, in CPU time": cost["whole_ms"],
    }
    return table([["YOLOv5n at 640", "ms"], *([name, f"{ms:.2f}"] for name, ms in rows.items())])
