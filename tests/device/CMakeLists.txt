add_library(ferry_test_jobs STATIC jobs.cpp)
target_link_libraries(ferry_test_jobs PUBLIC ferry_device ferry_random_program)

# On the emulator, test by test. ferry_conformance runs it whole on each other device.
ferry_test(conformance USES test_jobs SOURCES conformance_test.cpp)

# ferry_conformance(NAME DEVICE [launcher...])
function(ferry_conformance name device)
  add_test(NAME conformance.${name} COMMAND ${ARGN} $<TARGET_FILE:conformance_test>)
  set_tests_properties(conformance.${name} PROPERTIES
    ENVIRONMENT FERRY_TEST_DEVICE=${device} TIMEOUT 600 LABELS conformance)
endfunction()

# XRT is not instrumented, so ThreadSanitizer would report its synchronisation as races.
if(NOT TARGET ferry_virtual_card OR FERRY_SANITIZE MATCHES thread)
  return()
endif()

set(virtual_card ${PROJECT_SOURCE_DIR}/scripts/virtual-card)
add_dependencies(conformance_test ferry_virtual_card)
ferry_conformance(xrt xrt ${virtual_card} --cards 2 --)
if(TARGET ferry_backend_opencl)
  ferry_conformance(opencl opencl ${virtual_card} --cards 2 --)
endif()
