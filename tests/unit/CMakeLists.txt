find_package(nlohmann_json REQUIRED)

perfsplit_test_program(unit_tests LIBRARIES perfsplit_objects nlohmann_json::nlohmann_json
  SOURCES arithmetic_test.cpp doctor_test.cpp formula_test.cpp json_test.cpp table_test.cpp text_test.cpp
          "${PROJECT_SOURCE_DIR}/src/cli/doctor.cpp")
target_compile_definitions(unit_tests PRIVATE SAVED_RESULTS="${CMAKE_CURRENT_SOURCE_DIR}/saved")
perfsplit_discover_tests(unit_tests)
