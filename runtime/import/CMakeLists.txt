find_package(nlohmann_json REQUIRED)

ferry_component(import USES base graph cpu LINKS nlohmann_json::nlohmann_json)

# A folder for each format.
file(GLOB formats CONFIGURE_DEPENDS */*.cpp)
target_sources(ferry_import PRIVATE ${formats})
