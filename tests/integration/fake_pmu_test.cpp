// Hardware that this machine lacks, played by software events. Each "hardware" event counts page
// faults.

#include "support/checks.hpp"
#include "support/fake_machine.hpp"
#include "support/work.hpp"

namespace {

using namespace perfsplit;
using namespace support;
using testing::HasSubstr;

class TwoCpus : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_PERF();
    if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
    move_to_cpu(cpus[0]);
  }

  // An event that is bound to the first CPU stops running when the thread moves, as a multiplexed
  // one does.
  FakeMachine counting_on_first_cpu() {
    return {FakeMachine::one_pmu(), [this](perf_event_attr& attributes, long& cpu) {
              cpu = cpus[0];
              return FakeMachine::count_faults(attributes, cpu);
            }};
  }

  void work_on(int cpu, int faults, std::int64_t cpu_ns = 0) {
    move_to_cpu(cpus[cpu]);
    pages.touch(faults);
    burn_cpu(cpu_ns);
  }

  std::vector<int> cpus = allowed_cpus();
  Collector collector{"test"};
  Pages pages{2000};
};

TEST_F(TwoCpus, HybridCoresAreSummedAndNotScaled) {
  const std::string pmus = FakeMachine::pmu_directory;
  const FakeMachine machine({{pmus + "/cpu_core/type", "4\n"},
                             {pmus + "/cpu_core/cpus", "0\n"},
                             {pmus + "/cpu_atom/type", "10\n"},
                             {pmus + "/cpu_atom/cpus", "1\n"}},
                            [this](perf_event_attr& attributes, long& cpu) {
                              const std::uint64_t pmu = attributes.type == PERF_TYPE_HARDWARE
                                                            ? attributes.config >> 32U
                                                            : attributes.type;
                              if (pmu != 4 && pmu != 10) return EINVAL;
                              cpu = cpus[pmu == 4 ? 0 : 1];
                              return FakeMachine::count_faults(attributes, cpu);
                            });
  for (const Scope scope : {Scope::thread, Scope::process}) {
    const Measurement result = measure(
        [&] {
          work_on(0, 100, 1'000'000);
          work_on(1, 200, 9'000'000);
          const GcWindow open(collector);
          work_on(1, 40);
          work_on(0, 10);
        },
        counting({"PAPI_TOT_INS", "cycles", "r00c0"}, scope));
    for (const Value& value : result.events) EXPECT_TRUE(has_faults(value, {300, 50}));
  }
}

TEST_F(TwoCpus, EachColumnIsScaledByItsOwnRunningTime) {
  const FakeMachine machine = counting_on_first_cpu();
  const Value value = measure(
                          [&] {
                            work_on(0, 100, 50'000'000);
                            work_on(1, 0, 50'000'000);
                            work_on(0, 0);
                            const GcWindow open(collector);
                            work_on(0, 100);
                          },
                          counting({"instructions"}, Scope::thread))
                          .events[0];
  EXPECT_EQ(value.status, Status::estimated);
  EXPECT_THAT(value.reason, HasSubstr("sample()"));
  EXPECT_NEAR(*value.coverage, 0.5, 0.2);
  // The window ran all the time, so the rest of the scaling is the mutator's.
  EXPECT_NEAR(*value.gc, 100, sanitized ? 30 : 0);
  EXPECT_NEAR(*value.mutator, 100 / *value.coverage, sanitized ? 60 : 10);
  EXPECT_EQ(value.total, *value.mutator + *value.gc);
}

TEST_F(TwoCpus, AColumnInWhichTheEventNeverRanIsAbsent) {
  const FakeMachine machine = counting_on_first_cpu();
  const Measurement result = measure(
      [&] {
        work_on(0, 100);
        work_on(1, 0);
        const GcWindow open(collector);
        work_on(1, 100);
      },
      counting({"instructions"}, Scope::thread));
  EXPECT_EQ(result.events[0].gc, std::nullopt);
  EXPECT_EQ(result.events[0].gc_pause, std::nullopt);
  EXPECT_GE(result.events[0].mutator, 100);
  EXPECT_THAT(to_table(result), HasSubstr("n/a"));
}

TEST_F(TwoCpus, AGroupThatOpensAndNeverRunsIsUnavailable) {
  const FakeMachine machine = counting_on_first_cpu();
  Session opened_in_time(counting({"instructions"}, Scope::thread));
  move_to_cpu(cpus[1]);
  opened_in_time.start();
  pages.touch(10);
  const Value during_run = opened_in_time.stop().events[0];
  const Value from_the_trial = measure([] {}, counting({"instructions"})).events[0];
  for (const Value& value : {during_run, from_the_trial}) {
    EXPECT_EQ(value.total, std::nullopt);
    EXPECT_THAT(value.reason, HasSubstr("never got"));
  }
}

TEST(FakePmu, DomainsReachTheKernel) {
  REQUIRE_PERF();
  std::string modes;
  const FakeMachine machine(FakeMachine::one_pmu(), [&](perf_event_attr& attributes, long& cpu) {
    modes = std::string(attributes.exclude_user != 0 ? "" : "u") +
            (attributes.exclude_kernel != 0 ? "" : "k");
    attributes.exclude_kernel = 1;
    return FakeMachine::count_faults(attributes, cpu);
  });
  const auto modes_of = [&](const char* name, Domain domain) {
    Options options = counting({name});
    options.domain = domain;
    const Session session(options);
    return modes;
  };
  EXPECT_EQ(modes_of("cycles", Domain::user), "u");
  EXPECT_EQ(modes_of("PAPI_TOT_CYC", Domain::kernel), "k");
  EXPECT_EQ(modes_of("cycles", Domain::both), "uk");
  EXPECT_EQ(modes_of("cycles:u", Domain::both), "u");
  EXPECT_EQ(modes_of("PAPI_TOT_CYC:k", Domain::user), "k");
  EXPECT_EQ(modes_of("r00c0:uk", Domain::user), "uk");
  EXPECT_EQ(modes_of("perf::CYCLES:u:k", Domain::user), "uk");
  EXPECT_EQ(modes_of("branch:k", Domain::user), "k");
}

TEST(FakePmu, ASetBringsItsRatiosForEachColumn) {
  REQUIRE_PERF();
  const FakeMachine machine(FakeMachine::one_pmu(), FakeMachine::count_faults);
  const Collector collector("test");
  Pages pages(20);
  const Measurement result = measure(
      [&] {
        pages.touch(10);
        const GcWindow open(collector);
        pages.touch(10);
      },
      counting({"tlb"}));
  ASSERT_EQ(result.ratios.size(), 4);
  // Every event counts the same, so each ratio is its scale.
  EXPECT_EQ(result.ratios[0].total, 1);
  EXPECT_EQ(result.ratios[1].gc, 1000);
  EXPECT_EQ(result.ratios[2].mutator, 100);
  EXPECT_EQ(result.ratios[2].gc_concurrent, std::nullopt);
  EXPECT_THAT(to_table(result),
              testing::ContainsRegex("dTLB load miss rate: +100.00% +100.00% +100.00%"));
}

}  // namespace
