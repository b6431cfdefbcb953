find_package(nlohmann_json REQUIRED)

ferry_component(data USES base image LINKS nlohmann_json::nlohmann_json)
