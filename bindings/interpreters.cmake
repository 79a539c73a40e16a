# What the bindings for Python, Ruby and Node share. Each has a collector, which goes both into its
# loader for `perfsplit stat` and into its package, and its ecosystem's own tool builds the package.
include_guard(GLOBAL)

# Code that the interpreter loads. The interpreter's own symbols are left undefined.
function(perfsplit_interpreter_code target includes)
  perfsplit_warnings(${target})
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} SYSTEM PRIVATE ${includes})
  target_link_libraries(${target} PRIVATE perfsplit::hooks)
endfunction()

function(perfsplit_interpreter_module runtime target path)
  add_library(${target} MODULE ${ARGN} $<TARGET_OBJECTS:perfsplit_${runtime}_collector>)
  get_target_property(includes perfsplit_${runtime}_collector INCLUDE_DIRECTORIES)
  perfsplit_interpreter_code(${target} "${includes}")
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME file)
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME "${file}" LIBRARY_OUTPUT_DIRECTORY "${folder}")
  target_link_options(${target} PRIVATE
    LINKER:-z,now LINKER:-z,nodelete LINKER:--as-needed "LINKER:-soname,${file}")
  add_dependencies(perfsplit_${runtime} ${target})
endfunction()

# `path` is relative to the runtime's folder among the loaders.
function(perfsplit_loader_module runtime path)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "INCLUDES;COLLECTOR;SOURCES")
  add_custom_target(perfsplit_${runtime} ALL)
  add_library(perfsplit_${runtime}_collector OBJECT ${arg_COLLECTOR})
  perfsplit_interpreter_code(perfsplit_${runtime}_collector "${arg_INCLUDES}")
  set(target perfsplit_${runtime}_loader)
  set(file "${PERFSPLIT_LOADERS_BUILD_DIR}/${runtime}/${path}")
  perfsplit_interpreter_module(${runtime} ${target} "${file}" ${arg_SOURCES})
  if(PERFSPLIT_INSTALL)
    cmake_path(GET file PARENT_PATH folder)
    file(RELATIVE_PATH to_libraries "${folder}" "${PERFSPLIT_LOADERS_BUILD_DIR}/..")
    file(RELATIVE_PATH destination "${PERFSPLIT_LOADERS_BUILD_DIR}" "${folder}")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
    install(TARGETS ${target} LIBRARY DESTINATION "${PERFSPLIT_LOADERS_INSTALL_DIR}/${destination}")
  endif()
endfunction()

function(perfsplit_loader_script runtime script)
  cmake_path(GET script FILENAME name)
  configure_file("${script}" "${PERFSPLIT_LOADERS_BUILD_DIR}/${runtime}/${name}" COPYONLY)
  if(PERFSPLIT_INSTALL)
    install(FILES "${script}" DESTINATION "${PERFSPLIT_LOADERS_INSTALL_DIR}/${runtime}")
  endif()
endfunction()

# Lays the package out in the binding's build folder, and adds the binding's tests.
function(perfsplit_package_for_tests runtime path)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;SCRIPTS")
  set(package "${CMAKE_CURRENT_BINARY_DIR}/package")
  perfsplit_interpreter_module(${runtime} perfsplit_${runtime}_package "${package}/${path}" ${arg_SOURCES})
  target_link_libraries(perfsplit_${runtime}_package PRIVATE perfsplit)
  foreach(script IN LISTS arg_SCRIPTS)
    configure_file("${script}" "${package}/${script}" COPYONLY)
  endforeach()
  foreach(subject IN ITEMS api stat install)
    perfsplit_python_test(bindings.${runtime}.${subject} "${CMAKE_CURRENT_SOURCE_DIR}/tests/${subject}_test.py")
  endforeach()
  set_tests_properties(bindings.${runtime}.install PROPERTIES RESOURCE_LOCK install)
endfunction()
