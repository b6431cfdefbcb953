include(${PROJECT_SOURCE_DIR}/cmake/Schema.cmake)

find_path(FERRY_XXHASH_INCLUDE xxhash.h REQUIRED)

ferry_component(store COLD USES base graph)
# Its checksum reads every weight.
set_source_files_properties(model_file.cpp PROPERTIES COMPILE_OPTIONS -O2)
ferry_schemas(ferry_store ferry_model.proto)
target_include_directories(ferry_store SYSTEM PRIVATE ${FERRY_XXHASH_INCLUDE})
