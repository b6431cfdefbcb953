# Each folder is a component, and names the ones that it uses.
file(GLOB components CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(component IN LISTS components)
  cmake_path(GET component PARENT_PATH component)
  add_subdirectory(${component})
endforeach()
