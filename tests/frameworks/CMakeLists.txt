# <perfsplit/gtest.hpp> and <perfsplit/benchmark.hpp>, in programs such as a user writes. Some of
# their tests fail on purpose, so a script runs them and reads what they report.
find_package(benchmark REQUIRED)

foreach(name with_gtest with_benchmark)
  add_executable(${name} ${name}.cpp)
  perfsplit_warnings(${name})
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE perfsplit::perfsplit)
endforeach()
target_link_libraries(with_gtest PRIVATE GTest::gmock)
target_link_libraries(with_benchmark PRIVATE benchmark::benchmark_main)

perfsplit_python_test(frameworks "${CMAKE_CURRENT_SOURCE_DIR}/frameworks_test.py")
