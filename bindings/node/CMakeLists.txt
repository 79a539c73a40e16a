include(../interpreters.cmake)

find_program(PERFSPLIT_NODE node)
if(PERFSPLIT_NODE)
  execute_process(OUTPUT_VARIABLE facts OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND "${PERFSPLIT_NODE}" --print
    "[process.versions.node, process.versions.modules, path.join(process.execPath, '../../include/node')].join(';')")
  list(POP_FRONT facts version abi headers)
endif()
if(EXISTS "${headers}/node_version.h")
  file(STRINGS "${headers}/node_version.h" matching_abi REGEX "^#define NODE_MODULE_VERSION ${abi}$")
endif()
if(NOT matching_abi OR version VERSION_LESS 18)
  perfsplit_missing_runtime(node "the headers of Node 18 or later")
  return()
endif()

perfsplit_loader_module(node abi-${abi}/perfsplit.node
  INCLUDES "${headers}" COLLECTOR native/collector.cpp SOURCES native/loader.cpp)
# V8 is built without RTTI, so a class derived from one of its own must be too.
target_compile_options(perfsplit_node_collector PRIVATE -fno-rtti)
target_link_libraries(perfsplit_node_loader PRIVATE ${CMAKE_DL_LIBS})
perfsplit_loader_script(node loader.js)
perfsplit_loader_script(node attach.js)
# Or a package.json above the prefix could make these ES modules.
file(CONFIGURE OUTPUT "${PERFSPLIT_LOADERS_BUILD_DIR}/node/package.json" CONTENT "{ \"type\": \"commonjs\" }\n")
if(PERFSPLIT_INSTALL)
  install(FILES "${PERFSPLIT_LOADERS_BUILD_DIR}/node/package.json" DESTINATION "${PERFSPLIT_LOADERS_INSTALL_DIR}/node")
endif()

if(PERFSPLIT_TESTING)
  perfsplit_package_for_tests(node build/abi-${abi}/perfsplit.node SOURCES native/measuring.cpp
    SCRIPTS package.json index.js attach.js)
endif()
