find_package(CLI11 2 REQUIRED)

add_executable(perfsplit_cli main.cpp doctor.cpp list.cpp)
perfsplit_internal(perfsplit_cli)
set_target_properties(perfsplit_cli PROPERTIES OUTPUT_NAME perfsplit)
target_link_libraries(perfsplit_cli PRIVATE perfsplit_objects CLI11::CLI11)
