find_package(fmt REQUIRED)
find_package(TBB REQUIRED)

ferry_component(base LINKS TBB::tbb)
target_link_libraries(ferry_base PUBLIC fmt::fmt)

# oneTBB is not instrumented, so ThreadSanitizer is told about its ordering instead.
if(FERRY_SANITIZE MATCHES thread)
  set_source_files_properties(thread_pool.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS FERRY_ANNOTATE_THREADS)
endif()
