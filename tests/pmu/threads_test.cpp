// Instructions on several threads.

#include "pmu/loop.hpp"
#include "support/charging.hpp"

namespace {

using namespace perfsplit;
using namespace support;
using testing::HasSubstr;

// What the hooks, the semaphores and starting a thread add, well under the smallest loop.
constexpr Parts slack{40'000, 20'000, 20'000};

class Instructions : public ReachAndRole {
 protected:
  void work(Worker& worker) {
    worker.run([] { run_instructions<1'000'000>(); });
    {
      const GcWindow open(collector);
      worker.run([] { run_instructions<200'000>(); });
    }
    worker.run([] { run_instructions<400'000>(); });
  }
  void whole_life() {
    Worker worker;
    worker.run([] { perfsplit_thread_role(role()); });
    work(worker);
  }

  Collector collector{"test", reach()};
  Parts expected = expected_parts(1'400'000, 200'000);
};
INSTANTIATE_TEST_SUITE_P(Of, Instructions, every_reach_and_role(), name_reach_and_role);

TEST_P(Instructions, AThreadThatWasThereBefore) {
  Worker worker;
  worker.run([] { perfsplit_thread_role(role()); });
  // Lets it fall asleep, or the end of that handover would be in the session too.
  usleep(1000);
  const Measurement result = measure([&] { work(worker); });
  EXPECT_TRUE(has_parts(result.at("PAPI_TOT_INS"), expected, slack));
  // It calls no hook, so only the handing over of work is added, and nothing to any other column.
  const auto handover = [](std::int64_t part) { return part > 0 ? 1000 : 0; };
  EXPECT_TRUE(has_parts(
      thread_named(result, "worker").at("PAPI_TOT_INS"), expected,
      {handover(expected.mutator), handover(expected.pause), handover(expected.concurrent)}));
}

TEST_P(Instructions, AThreadThatStartsAndExitsInTheSession) {
  EXPECT_TRUE(has_parts(measure([&] { whole_life(); }, counting({"PAPI_TOT_INS"})).events[0],
                        expected, slack));
}

TEST_P(Instructions, TheSameWithNoRoomForASecondCopy) {
  Options options = counting({"PAPI_TOT_INS", "r0001", "r0002", "r0003", "r0004"});
  options.samples = 1;
  const Value once = measure([&] { whole_life(); }, options).events[0];
  EXPECT_NEAR(*once.total, 1'640'000, 40'000);
  if (reach() == PERFSPLIT_REACH_WORLD && role() == PERFSPLIT_ROLE_MUTATOR) {
    EXPECT_TRUE(has_parts(once, expected, slack));
  } else {
    EXPECT_EQ(once.gc, std::nullopt);
    EXPECT_THAT(once.split_reason, HasSubstr("use sample()"));
  }
  EXPECT_TRUE(
      has_parts(sample([&] { whole_life(); }, options).samples[0].events[0], expected, slack));
}

TEST(Descendants, ThatNoHookSeesAreInTheTotal) {
  Worker earlier;
  const auto spawn = [] {
    std::thread([] { std::thread([] { run_instructions<1'000'000>(); }).join(); }).join();
  };
  const Measurement result = measure(
      [&] {
        spawn();
        earlier.run(spawn);
        earlier.exit();
      },
      counting({"PAPI_TOT_INS"}));
  EXPECT_TRUE(has_parts(result.events[0], {2'000'000}, {40'000}));
}

}  // namespace
