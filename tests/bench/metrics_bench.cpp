// What metrics, phases and mutator utilisation cost. It is a program of its own, since registering
// a metric changes what every later window in the process does.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <perfsplit/perfsplit.hpp>
#include <random>
#include <thread>

namespace {

template <class Operation>
double ns_for_each(std::int64_t count, Operation operation) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t turn = 0; turn < count; ++turn) operation();
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return spent.count() / static_cast<double>(count);
}

struct Row {
  const char* name;
  const char* goal;
  std::function<double()> time;
  // NOLINTNEXTLINE(*-redundant-member-init): so that an initializer list may leave it out
  std::vector<double> times{};
};

// The first row is the peer.
void print_interleaved(const char* title, std::vector<Row> rows) {
  constexpr int rounds = 15;
  for (int round = 0; round < rounds; ++round) {
    for (Row& row : rows) row.times.push_back(row.time());
  }
  fmt::print("\n{:<52}{:>14}{:>8}{:>8}\n", title, "ns", "Ratio", "Goal");
  for (Row& row : rows) {
    std::sort(row.times.begin(), row.times.end());
    const double median = row.times[rounds / 2];
    fmt::print("{:<52}{:>14.2f}{:>8.2f}{:>8}\n", row.name, median,
               median / rows[0].times[rounds / 2], row.goal);
  }
}

// False if a count was lost.
bool time_metrics() {
  constexpr std::int64_t calls = 5'000'000;
  constexpr std::int64_t slow_calls = 50'000;
  const perfsplit::Collector collector("bench");
  const perfsplit::Phase phase("phase");
  perfsplit_metric* counter =
      perfsplit_metric_register("counter", PERFSPLIT_METRIC_COUNTER, nullptr);
  perfsplit_metric* gauge = perfsplit_metric_register("gauge", PERFSPLIT_METRIC_GAUGE, nullptr);
  perfsplit_metric* histogram =
      perfsplit_metric_register("histogram", PERFSPLIT_METRIC_HISTOGRAM, nullptr);
  const int bucket = perfsplit_metric_bucket(histogram, "bucket");
  std::atomic<std::int64_t> peer{0};
  std::atomic<std::int64_t> added{0};
  const auto add = [&] {
    added += calls;
    return ns_for_each(calls, [counter] { perfsplit_metric_add(counter, 1); });
  };
  const auto add_on_two_threads = [&] {
    std::atomic<bool> is_adding{false};
    std::atomic<bool> is_done{false};
    std::thread other([&] {
      for (is_adding = true; !is_done;) add();
    });
    while (!is_adding) std::this_thread::yield();
    const double ns = add();
    is_done = true;
    other.join();
    return ns;
  };
  perfsplit::Session session;
  session.start();
  print_interleaved(
      "In a session with the default events",
      {{"peer: one uncontended atomic add", "",
        [&] { return ns_for_each(calls, [&] { peer.fetch_add(1, std::memory_order_relaxed); }); }},
       {"peer: a call into the library that does nothing", "",
        [] { return ns_for_each(calls, [] { perfsplit_metric_add(nullptr, 1); }); }},
       {"perfsplit_metric_add", "1.5", add},
       {"perfsplit_metric_add, two threads on one metric", "1.5", add_on_two_threads},
       {"perfsplit_metric_add, in a window", "1.5",
        [&] {
          const perfsplit::GcWindow window(collector);
          return add();
        }},
       {"perfsplit_metric_count", "",
        [&] { return ns_for_each(calls, [=] { perfsplit_metric_count(histogram, bucket, 1); }); }},
       {"perfsplit_metric_set", "",
        [&] { return ns_for_each(slow_calls, [=] { perfsplit_metric_set(gauge, 1); }); }},
       {"a window, with a counter and a gauge", "",
        [&] {
          return ns_for_each(slow_calls, [&] { const perfsplit::GcWindow window(collector); });
        }},
       {"a phase, once threads have started", "", [&] {
          return ns_for_each(slow_calls, [&] { const perfsplit::ScopedPhase inside(phase); });
        }}});
  const std::int64_t counted = session.stop().at("counter").total.value_or(0);
  fmt::print("Added {}, counted {}.\n", added.load(), counted);
  return counted == added;
}

perfsplit::Measurement with_random_pauses(int count) {
  std::mt19937 random(1);
  perfsplit::Measurement result;
  result.gc.collectors.emplace_back();
  for (int pause = 0; pause < count; ++pause) {
    const auto start_ns = result.duration_ns + static_cast<std::int64_t>(random() % 100'000);
    result.duration_ns = start_ns + static_cast<std::int64_t>(random() % 10'000);
    result.gc.log.push_back({start_ns, result.duration_ns, "", 0});
  }
  return result;
}

void time_utilisation() {
  const auto over = [](int pauses) {
    return [result = with_random_pauses(pauses)] {
      return ns_for_each(1, [&] { static_cast<void>(result.utilisation(10'000'000)); });
    };
  };
  print_interleaved("MMU and BMU at 10 ms", {{"100,000 pauses", "", over(100'000)},
                                             {"1,000,000 pauses", "~10", over(1'000'000)}});
}

}  // namespace

int main() {
  const bool is_exact = time_metrics();
  time_utilisation();
  return is_exact ? 0 : 1;
}
