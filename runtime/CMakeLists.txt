# Each folder is a component, and names the ones that it uses.
file(GLOB components CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(component IN LISTS components)
  cmake_path(GET component PARENT_PATH component)
  add_subdirectory(${component})
endforeach()

# Left out are the components that a back end links, and those with flags of their own.
if(NOT FERRY_TESTS)
  include(${PROJECT_SOURCE_DIR}/cmake/Join.cmake)
  ferry_join(api load hub place device)
  ferry_join(import data store)
  ferry_join(quantize graph compile)
  ferry_join(execute tasks)
endif()
