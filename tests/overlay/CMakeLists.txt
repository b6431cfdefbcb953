add_library(ferry_test_linked STATIC linked.cpp)
target_link_libraries(ferry_test_linked PUBLIC ferry_overlay ferry_test_support ${FDT_LIBRARY})

ferry_test(overlay USES test_linked SOURCES overlay_test.cpp)
add_dependencies(overlay_test ferry_overlays)
