find_package(fmt REQUIRED)
find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_library(FERRY_CSV_LIBRARY csv REQUIRED)
find_path(FERRY_FP16_HEADERS fp16/fp16.h REQUIRED)

ferry_component(base LINKS TBB::tbb PkgConfig::UTF8PROC ${FERRY_CSV_LIBRARY})
target_include_directories(ferry_base SYSTEM PUBLIC ${FERRY_FP16_HEADERS})
target_link_libraries(ferry_base PUBLIC fmt::fmt)

# oneTBB is not instrumented, so ThreadSanitizer is told about its ordering instead.
if(FERRY_SANITIZE MATCHES thread)
  set_source_files_properties(thread_pool.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS FERRY_ANNOTATE_THREADS)
endif()
