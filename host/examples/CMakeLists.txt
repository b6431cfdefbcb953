add_executable(classify_example classify.cpp)
target_link_libraries(classify_example PRIVATE Ferry::ferry)
set_target_properties(classify_example PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
