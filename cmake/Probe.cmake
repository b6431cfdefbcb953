# ferry_probe(COMPONENT)
#
# Builds the current folder's probe.cpp, through which Python tests reach the component.
function(ferry_probe component)
  add_executable(${component}_probe probe.cpp)
  target_include_directories(${component}_probe PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${component}_probe PRIVATE ferry_${component})
  set_target_properties(${component}_probe PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()
