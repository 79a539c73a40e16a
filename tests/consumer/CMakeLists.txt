# Programs outside the checkout, built in each way that the README offers.
if(NOT PERFSPLIT_INSTALL)
  return()
endif()
foreach(route find_package pkg-config deb FetchContent)
  add_test(NAME consumer.${route} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/consume.sh" ${route} "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  # Installing and packaging write to the build tree.
  set_tests_properties(consumer.${route} PROPERTIES RESOURCE_LOCK $<IF:$<STREQUAL:${route},FetchContent>,fetch,install>)
endforeach()
set_tests_properties(consumer.FetchContent PROPERTIES COST 1000 TIMEOUT 1500)
