find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(ferry_python NB_SUPPRESS_WARNINGS core.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(ferry_python PRIVATE Ferry::ferry)
target_compile_definitions(ferry_python PRIVATE FERRY_VERSION="${PROJECT_VERSION}")

# With PYTHONPATH=build/python, the package can be imported without being installed.
set(package ${PROJECT_BINARY_DIR}/python/ferry)
set_target_properties(ferry_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS ferry/*.py* ferry/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS ferry_python LIBRARY DESTINATION . COMPONENT python)
  install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ferry COMPONENT python)

  # nanobind is compiled in, and with it a hash map whose licence heads its source.
  file(GLOB nanobind_licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES ${nanobind_licence}
    DESTINATION share/doc/ferry/licences RENAME nanobind COMPONENT python)
  file(STRINGS ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h notice REGEX "^ \\*" LIMIT_COUNT 21)
  list(JOIN notice "\n" notice)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map "${notice}\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map
    DESTINATION share/doc/ferry/licences COMPONENT python)
endif()
