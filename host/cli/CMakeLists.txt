include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEBP_ENCODER REQUIRED IMPORTED_TARGET libwebp)

# The command reaches past the public API, so it links the components and not libferry.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ferry_cli ${sources})
target_include_directories(ferry_cli PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_compile_definitions(ferry_cli PRIVATE FERRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(ferry_cli PRIVATE ferry_api ferry_cycles ferry_draw ferry_overlay ferry_server ferry_video
  CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::WEBP_ENCODER)
ferry_embed(ferry_cli page/start.html page/elements.js page/evaluation.js page/network.js page/main.js)
set_target_properties(ferry_cli PROPERTIES OUTPUT_NAME ferry)
ferry_cold(ferry_cli)
if(NOT FERRY_TESTS)
  ferry_join(cli draw video)
endif()

# Optimising CLI11 takes half a minute, to save a millisecond.
set_source_files_properties(parse.cpp PROPERTIES COMPILE_OPTIONS -O0)
