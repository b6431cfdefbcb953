include(${PROJECT_SOURCE_DIR}/cmake/OnDemand.cmake)

find_package(ICU REQUIRED COMPONENTS i18n)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)

ferry_component(data COLD USES base image LINKS nlohmann_json::nlohmann_json pugixml::pugixml)
# It converts every element of a tensor.
set_source_files_properties(npy.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Only text that is not UTF-8 needs it.
ferry_load_on_demand(ferry_data ICU::i18n FERRY_LIBICU)
