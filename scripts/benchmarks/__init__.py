"""Measures Ferry beside ONNX Runtime and OpenVINO. Run it through scripts/benchmark."""
