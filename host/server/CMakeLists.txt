include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/OnDemand.cmake)

find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_library(MICROHTTPD_LIBRARY microhttpd REQUIRED)
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h REQUIRED)
add_library(microhttpd UNKNOWN IMPORTED)
set_target_properties(microhttpd PROPERTIES
  IMPORTED_LOCATION ${MICROHTTPD_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${MICROHTTPD_INCLUDE_DIR})

# It knows models through the public API alone.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ferry_server STATIC ${sources})
target_include_directories(ferry_server PUBLIC ${PROJECT_SOURCE_DIR}/host)
target_compile_definitions(ferry_server PRIVATE FERRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(ferry_server PUBLIC ferry_base
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
ferry_embed(ferry_server page/index.html page/page.css page/page.js)

# Its TLS library would slow the start of every other command.
ferry_load_on_demand(ferry_server microhttpd FERRY_LIBMICROHTTPD)
