# Built and run by scripts/benchmark.
add_executable(host_cost EXCLUDE_FROM_ALL host_cost.cpp)
target_link_libraries(host_cost PRIVATE ferry_api)
