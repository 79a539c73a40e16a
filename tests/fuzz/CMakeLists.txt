# The reader of saved results, and all that is made from what it accepts.
option(PERFSPLIT_LIBFUZZER "Build fuzz_results for libFuzzer; needs Clang" OFF)

add_executable(fuzz_results results.cpp)
perfsplit_test_code(fuzz_results)
target_link_libraries(fuzz_results PRIVATE perfsplit_objects)
if(PERFSPLIT_LIBFUZZER)
  target_compile_options(perfsplit_objects PRIVATE -fsanitize=fuzzer-no-link,float-cast-overflow)
  target_link_options(fuzz_results PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz_results PRIVATE seeded.cpp)
  file(GLOB seeds CONFIGURE_DEPENDS seeds/*.json)
  add_test(NAME fuzz.results COMMAND fuzz_results 1500 ${seeds})
endif()
