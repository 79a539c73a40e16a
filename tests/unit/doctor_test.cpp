#include "cli/doctor.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <sstream>

#include "support/checks.hpp"
#include "support/fake_machine.hpp"

namespace {

using support::FakeMachine;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string doctors_advice() {
  std::ostringstream out;
  EXPECT_EQ(perfsplit::cli::doctor(out), 0);
  return out.str().substr(out.str().find("Obstacles"));
}

// As a container's profile does. It binds only this process, which is a death test's child.
void forbid_perf_by_seccomp() {
  std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_perf_event_open},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{rules.size(), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    _exit(1);
}

TEST(Doctor, NamesAVirtualMachineWithoutAPmu) {
  const FakeMachine machine = FakeMachine::without_pmu();
  EXPECT_THAT(doctors_advice(), AllOf(HasSubstr("virtual machine has no PMU"), HasSubstr("pmu=on"),
                                      Not(HasSubstr("watchdog"))));
}

TEST(Doctor, NamesASeccompFilter) {
  // A real filter is needed here: the stand-in machine lets software events through.
  const auto in_container = [] {
    forbid_perf_by_seccomp();
    std::cerr << doctors_advice();
    _exit(0);
  };
  EXPECT_EXIT(in_container(), testing::ExitedWithCode(0),
              "seccomp filter forbids.*\n.*--cap-add PERFMON");
}

TEST(Doctor, GivesTheCommandForEachSourceOfNoise) {
  const std::string cpus = "/sys/devices/system/cpu/";
  const auto advice_with = [&](const char* watchdog, const char* governor, const char* no_turbo,
                               const char* boost, const char* load) {
    auto files = FakeMachine::one_pmu();
    files.insert({{"/proc/sys/kernel/nmi_watchdog", watchdog},
                  {cpus + "intel_pstate/no_turbo", no_turbo},
                  {cpus + "cpufreq/boost", boost},
                  {"/proc/loadavg", load}});
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); ++cpu)
      files[cpus + "cpu" + std::to_string(cpu) + "/cpufreq/scaling_governor"] = governor;
    const FakeMachine machine(files, FakeMachine::count_faults);
    return doctors_advice();
  };
  EXPECT_THAT(advice_with("1\n", "powersave\n", "0\n", "1\n", "999.50 1 1"),
              AllOf(HasSubstr("sysctl kernel.nmi_watchdog=0"), HasSubstr("--governor performance"),
                    HasSubstr("echo 1 | sudo tee " + cpus + "intel_pstate/no_turbo"),
                    HasSubstr("echo 0 | sudo tee " + cpus + "cpufreq/boost"),
                    HasSubstr("load is 999.50"), Not(HasSubstr("no PMU"))));
  EXPECT_THAT(advice_with("0\n", "performance\n", "1\n", "0\n", "0.01 1 1"),
              AllOf(HasSubstr("noise\n  None found."), Not(HasSubstr("watchdog"))));
}

}  // namespace
