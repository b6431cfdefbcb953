include(${PROJECT_SOURCE_DIR}/cmake/OnDemand.cmake)

find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)

ferry_component(hub COLD USES cache LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(ferry_hub PRIVATE FERRY_USER_AGENT="ferry/${PROJECT_VERSION}")

# libcurl and all that it links would add 7 ms to every start.
ferry_load_on_demand(ferry_hub CURL::libcurl FERRY_LIBCURL)

# The build folder is laid out as an installation is.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/ferry)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models ${PROJECT_BINARY_DIR}/share/ferry/models SYMBOLIC)
