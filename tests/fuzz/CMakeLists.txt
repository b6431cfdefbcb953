add_library(ferry_fuzz_targets STATIC targets.cpp seeds.cpp)
target_link_libraries(ferry_fuzz_targets PUBLIC ferry_test_support PRIVATE
  ferry_compile_harness ferry_random_program ferry_data ferry_image ferry_import ferry_overlay
  ferry_store)
add_dependencies(ferry_fuzz_targets ferry_overlays)

ferry_test(fuzz USES fuzz_targets SOURCES fuzz_test.cpp)

add_library(ferry_fuzz_entry OBJECT libfuzzer.cpp)
target_link_libraries(ferry_fuzz_entry PUBLIC ferry_fuzz_targets)
if(FERRY_SANITIZE MATCHES fuzzer)
  add_executable(ferry_fuzz)
  target_link_libraries(ferry_fuzz PRIVATE ferry_fuzz_entry)
  target_link_options(ferry_fuzz PRIVATE -fsanitize=fuzzer)
endif()
