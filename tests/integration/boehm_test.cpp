// Each test needs a process in which libgc has not started.

#define GC_THREADS
#include <gc/gc.h>
#include <perfsplit/boehm.h>

#include <fstream>

#include "support/checks.hpp"
#include "support/work.hpp"

namespace {

using namespace perfsplit;
using namespace support;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

struct Node {
  Node* left;
  Node* right;
};

Node* make_tree(int depth) {
  auto* node = static_cast<Node*>(GC_MALLOC(sizeof(Node)));
  if (depth > 0) *node = {make_tree(depth - 1), make_tree(depth - 1)};
  return node;
}

Node* binary_trees() {
  Node* long_lived = make_tree(18);
  for (int round = 0; round < 600; ++round) make_tree(13);
  return long_lived;
}

std::int64_t markers_cpu_ns() {
  std::int64_t total = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::int64_t cpu_ns = 0;
    std::ifstream(task.path() / "comm") >> name;
    std::ifstream(task.path() / "schedstat") >> cpu_ns;
    if (name.starts_with("GC-marker-")) total += cpu_ns;
  }
  return total;
}

double ms_waited_for_a_cpu() {
  double running_ns = 0;
  double waiting_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> waiting_ns;
  return waiting_ns / 1e6;
}

std::int64_t callers_cpu_ns = 0;
int programs_events = 0;

void GC_CALLBACK time_collections(GC_EventType event) {
  ++programs_events;
  if (event == GC_EVENT_START) callers_cpu_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
  if (event == GC_EVENT_END) callers_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

class Boehm : public testing::Test {
 protected:
  void SetUp() override {
    if (GC_is_init_called() != 0) GTEST_SKIP() << "run it through ctest";
    ASSERT_EQ(perfsplit_boehm_attach(), 0);
    GC_set_markers_count(3);
    GC_INIT();
  }
};

TEST_F(Boehm, CollectionsAndTheirTimeAgreeWithLibgcsOwn) {
  GC_start_performance_measurement();
  const GC_word collections_before = GC_get_gc_no();
  const unsigned long ms_before = GC_get_full_gc_total_time();
  const double waited_before_ms = ms_waited_for_a_cpu();
  const Measurement result = measure(binary_trees);
  const double waited_ms = ms_waited_for_a_cpu() - waited_before_ms;
  const auto own_ms = static_cast<double>(GC_get_full_gc_total_time() - ms_before);
  const double our_ms = *result.at("real-time").number(Column::gc) / 1e6;
  std::cout << result.gc.collections << " collections; " << our_ms << " ms, and " << own_ms
            << " ms by libgc\n";
  EXPECT_GT(result.gc.collections, 10);
  EXPECT_EQ(result.gc.collections, GC_get_gc_no() - collections_before);
  EXPECT_GE(our_ms, 0.9 * own_ms);
  // The timer starts after the begin hook, and so lacks a wait for the CPU in that.
  EXPECT_LE(our_ms - waited_ms, 1.1 * own_ms);
  EXPECT_EQ(result.gc.time_to_safepoint.count, result.gc.collections);
  EXPECT_THAT(result.warnings, Not(Contains(HasSubstr("cross-check"))));
}

TEST_F(Boehm, BytesAllocatedAreLibgcsOwnAndNonGc) {
  make_tree(10);
  const std::size_t before = GC_get_total_bytes();
  const Measurement result = measure([] {
    make_tree(16);
    GC_gcollect();
    make_tree(8);
  });
  EXPECT_EQ(result.at("bytes-allocated").mutator, GC_get_total_bytes() - before);
  EXPECT_EQ(result.at("bytes-allocated").gc, 0);
}

TEST_F(Boehm, ParallelMarkersAreChargedToTheCollector) {
  GC_start_mark_threads();
  GC_set_on_collection_event(time_collections);
  const std::int64_t markers_before = markers_cpu_ns();
  const Measurement result = measure(binary_trees);
  const std::int64_t markers_ns = markers_cpu_ns() - markers_before;
  const Value& cpu = result.at("cpu-time");
  std::cout << *cpu.gc << " ns; markers " << markers_ns << " ns, caller " << callers_cpu_ns
            << " ns\n";
  EXPECT_GT(markers_ns, 0);
  EXPECT_NEAR(*cpu.gc, markers_ns + callers_cpu_ns, 0.1 * (markers_ns + callers_cpu_ns));
  EXPECT_EQ(cpu.split_status, Status::exact) << cpu.split_reason;
  EXPECT_EQ(thread_named(result, "GC-marker-0").role, Role::gc);
}

TEST_F(Boehm, TheProgramsCallbackKeepsWorkingAndIsPutBack) {
  GC_set_on_collection_event(time_collections);
  EXPECT_EQ(measure(GC_gcollect).gc.collections, 1);
  EXPECT_GT(programs_events, 0);
  EXPECT_EQ(GC_get_on_collection_event(), time_collections);
}

TEST_F(Boehm, ACallbackSetDuringASessionFailsTheCrossCheck) {
  const Measurement result = measure([] {
    GC_set_on_collection_event(time_collections);
    GC_gcollect();
  });
  EXPECT_THAT(result.warnings, Contains(HasSubstr("cross-check failed")));
}

TEST_F(Boehm, AnAbandonedCollectionDoesNotLeaveItsWindowOpen) {
  Node* tree = make_tree(16);
  GC_gcollect();
  // Gives up at each of the points at which libgc asks, in turn.
  for (static int patience = 0; patience < 6; ++patience) {
    static int asked = 0;
    asked = 0;
    const Measurement result = measure([] {
      GC_try_to_collect([] { return static_cast<int>(asked++ >= patience); });
      burn_cpu(20'000'000);
    });
    const Value& cpu = result.at("cpu-time");
    const bool is_warned = testing::Matches(Contains(HasSubstr("abandon")))(result.warnings);
    EXPECT_TRUE(cpu.mutator >= 19'000'000 || is_warned)
        << "gave up at question " << patience << '\n'
        << result;
  }
  keep(tree);
}

TEST_F(Boehm, IncrementalModeCountsEveryCycleAndSaysWhatItMisses) {
  GC_enable_incremental();
  if (GC_is_incremental_mode() == 0) GTEST_SKIP() << "this libgc has no incremental mode";
  const GC_word before = GC_get_gc_no();
  const Measurement result = measure([] {
    for (int round = 0; round < 100; ++round) make_tree(13);
  });
  EXPECT_GT(result.gc.kinds.at("incremental").collections, 0);
  EXPECT_EQ(result.gc.collections, GC_get_gc_no() - before);
  EXPECT_EQ(result.gc.unmatched_hooks, 0);
  EXPECT_THAT(result.warnings, Contains(HasSubstr("lower bound")));
}

}  // namespace
