include(${PROJECT_SOURCE_DIR}/cmake/Schema.cmake)

find_path(FERRY_XXHASH_INCLUDE xxhash.h REQUIRED)

ferry_component(store USES base graph)
ferry_schemas(ferry_store ferry_model.proto)
target_include_directories(ferry_store SYSTEM PRIVATE ${FERRY_XXHASH_INCLUDE})
