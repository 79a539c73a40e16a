# Each test boots the emulated machine once, and runs a program in it.
function(perfsplit_vm_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROGRAM;EXPECT" "ARGUMENTS;ENVIRONMENT")
  if(NOT arg_EXPECT)
    # A test that only skipped would prove nothing.
    set(arg_EXPECT "PASSED +. [1-9]")
  endif()
  add_test(NAME pmu.${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/expect-output" "${arg_EXPECT}"
           ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${arg_PROGRAM}> ${arg_ARGUMENTS})
  set_tests_properties(pmu.${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}" FAIL_REGULAR_EXPRESSION "SKIPPED")
endfunction()

perfsplit_test_program(pmu_tests SOURCES counts_test.cpp machines_test.cpp passes_test.cpp threads_test.cpp
  LIBRARIES perfsplit::perfsplit "${PERFSPLIT_PAPI_LIBRARY}")

set(special_machines UnknownCpu.*:Paranoid3*)
perfsplit_vm_test(counts.root PROGRAM pmu_tests ARGUMENTS --gtest_filter=-${special_machines})
perfsplit_vm_test(counts.nobody PROGRAM pmu_tests ARGUMENTS --gtest_filter=-${special_machines}:*Width
  ENVIRONMENT PMU_VM_USER=nobody)
perfsplit_vm_test(unknown_cpu PROGRAM pmu_tests ARGUMENTS --gtest_filter=UnknownCpu.* ENVIRONMENT PMU_VM_CPU=cortex-a72)
perfsplit_vm_test(paranoid_3.root PROGRAM pmu_tests ARGUMENTS --gtest_filter=Paranoid3AsRoot.* ENVIRONMENT PMU_VM_PARANOID=3)
perfsplit_vm_test(paranoid_3.nobody PROGRAM pmu_tests ARGUMENTS --gtest_filter=Paranoid3.*
  ENVIRONMENT PMU_VM_PARANOID=3 PMU_VM_USER=nobody)

# Another kernel and another architecture, and perf events even where the host refuses them.
perfsplit_vm_test(page_faults PROGRAM thread_tests ARGUMENTS --gtest_filter=Pages*:Threads.*:Model.* ENVIRONMENT PMU_VM_USER=nobody)

if(TARGET perfsplit_cli)
  add_executable(known_loops known_loops.cpp)
  perfsplit_test_code(known_loops)
  target_link_libraries(known_loops PRIVATE perfsplit::hooks Threads::Threads)
  perfsplit_python_test(pmu.stat "${CMAKE_CURRENT_SOURCE_DIR}/stat_test.py")

  perfsplit_vm_test(doctor.healthy PROGRAM perfsplit_cli ARGUMENTS doctor EXPECT "; 7 hardware counters" ENVIRONMENT PMU_VM_USER=nobody)
  perfsplit_vm_test(doctor.no_pmu PROGRAM perfsplit_cli ARGUMENTS doctor EXPECT "^  This virtual machine has no PMU"
    ENVIRONMENT PMU_VM_CPU=cortex-a57,pmu=off)
  perfsplit_vm_test(doctor.paranoid_3 PROGRAM perfsplit_cli ARGUMENTS doctor EXPECT "^  kernel.perf_event_paranoid is 3"
    ENVIRONMENT PMU_VM_PARANOID=3 PMU_VM_USER=nobody)
  perfsplit_vm_test(doctor.unknown_cpu PROGRAM perfsplit_cli ARGUMENTS doctor EXPECT "^  PAPI does not know this CPU"
    ENVIRONMENT PMU_VM_CPU=cortex-a72)
  # Each names its own cause and no other.
  set_tests_properties(pmu.doctor.healthy PROPERTIES FAIL_REGULAR_EXPRESSION "no PMU;paranoid;not know;seccomp")
  set_tests_properties(pmu.doctor.no_pmu PROPERTIES FAIL_REGULAR_EXPRESSION "paranoid;not know;seccomp")
  set_tests_properties(pmu.doctor.paranoid_3 PROPERTIES FAIL_REGULAR_EXPRESSION "no PMU;not know;seccomp")
  set_tests_properties(pmu.doctor.unknown_cpu PROPERTIES FAIL_REGULAR_EXPRESSION "no PMU;paranoid;seccomp")
endif()
