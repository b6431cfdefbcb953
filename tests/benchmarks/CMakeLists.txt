# Built and run by scripts/benchmark.
foreach(program host_cost tensor_cost detection_cost tensor_speed)
  add_executable(${program} EXCLUDE_FROM_ALL ${program}.cpp)
  target_link_libraries(${program} PRIVATE ferry_api)
endforeach()
add_executable(core_peak EXCLUDE_FROM_ALL core_peak.cpp)
