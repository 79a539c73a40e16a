// Each suite needs the emulated machine set up in its own way; see CMakeLists.txt.

#include "pmu/loop.hpp"
#include "support/work.hpp"

namespace {

using namespace perfsplit;
using namespace support;
using testing::HasSubstr;

Measurement measure_known_loops() {
  const Collector collector("test");
  return measure([handle = collector.handle()] { run_known_loops(handle); });
}

TEST(UnknownCpu, PresetsFallBackToTheKernelsGenericEvents) {
  ASSERT_FALSE(processor().known_to_papi);
  const Measurement result = measure_known_loops();
  EXPECT_TRUE(has_known_loops(result.at("PAPI_TOT_INS")));
  EXPECT_EQ(find_event("PAPI_TOT_INS").formula, "instructions");
  EXPECT_THAT(result.at("PAPI_L2_DCM").reason, HasSubstr("PAPI does not know this CPU"));
}

TEST(Paranoid3AsRoot, CountsThoughPapiIsOff) {
  const Measurement result = measure_known_loops();
  EXPECT_TRUE(has_known_loops(result.at("PAPI_TOT_INS")));
  EXPECT_THAT(result.at("PAPI_L2_DCM").reason, HasSubstr("perf_event_paranoid is 3"));
}

TEST(Paranoid3, ExplainsItselfAndCountsTheRest) {
  const Collector collector("test");
  Pages pages(1300);
  const Measurement result = measure([&] {
    pages.touch(1000);
    const GcWindow open(collector);
    pages.touch(300);
  });
  EXPECT_EQ(result.at("PAPI_TOT_INS").total, std::nullopt);
  EXPECT_THAT(to_table(result),
              HasSubstr("PAPI_TOT_CYC, PAPI_TOT_INS, PAPI_L2_DCM, PAPI_L2_ICM: "
                        "kernel.perf_event_paranoid is 3, which "
                        "forbids counting; run `sudo sysctl kernel.perf_event_paranoid=2`"));
  EXPECT_TRUE(has_faults(result.at("page-faults"), {1000, 300}));
}

}  // namespace
