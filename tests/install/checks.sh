# shellcheck shell=bash
# What scripts/test-packages asks of an installation. photo.jpg is of Rear Admiral Grace Hopper.

# expect WHAT PATTERN COMMAND...
expect() {
  local output
  if output=$("${@:3}") && [[ $output =~ $2 ]]; then
    echo "passed: $1"
  else
    echo "FAILED: $1: wanted success and \"$2\", from: $output"
    exit 1
  fi
}

# check_command WHAT COMMAND...
check_command() {
  expect "$1 classifies" "military uniform" "${@:2}" classify --top 1 photo.jpg
  expect "$1 detects" person "${@:2}" detect photo.jpg
}

# check_python WHAT PYTHON
check_python() {
  expect "$1 classifies" "military uniform" \
    "$2" -c "import ferry; print(ferry.Classifier('resnet50').classify('photo.jpg')[0])"
  expect "$1 detects" person \
    "$2" -c "import ferry; print(list(ferry.Detector('detr-resnet-50').detect('photo.jpg')))"
}

# check_programs WHAT FOLDER
check_programs() {
  expect "$1 classifies" "military uniform" "$2/classify" photo.jpg
  expect "$1 detects" person "$2/detect" photo.jpg
}
