find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_library(FDT_LIBRARY fdt REQUIRED)

ferry_component(overlay COLD USES isa LINKS nlohmann_json::nlohmann_json pugixml::pugixml ${FDT_LIBRARY})

add_subdirectory(${PROJECT_SOURCE_DIR}/xclbin ${PROJECT_BINARY_DIR}/xclbin)
