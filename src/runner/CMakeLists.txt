find_package(tomlplusplus 3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(perfsplit_runner STATIC ${sources})
perfsplit_internal(perfsplit_runner)
target_include_directories(perfsplit_runner PRIVATE "${perfsplit_SOURCE_DIR}/bindings")
target_link_libraries(perfsplit_runner
  PUBLIC perfsplit_hooks fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
