find_path(FERRY_ONNX_TESTS pytorch-converted PATHS /usr/share/libonnx-testdata/data REQUIRED
          DOC "ONNX's backend test data, as in the package libonnx-testdata")
find_package(Protobuf REQUIRED)

ferry_test(import USES import LINKS ferry_onnx_schema)
target_compile_definitions(import_test PRIVATE FERRY_ONNX_TESTS="${FERRY_ONNX_TESTS}")

file(GLOB formats CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(format IN LISTS formats)
  cmake_path(GET format PARENT_PATH format)
  add_subdirectory(${format})
endforeach()
