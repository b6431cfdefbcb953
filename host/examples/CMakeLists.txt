foreach(name classify detect)
  add_executable(${name}_example ${name}.cpp)
  target_link_libraries(${name}_example PRIVATE Ferry::ferry)
  set_target_properties(${name}_example PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
