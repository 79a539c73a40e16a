#include "bench/scale.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <perfsplit/perfsplit.hpp>

#include "support/crowd.hpp"

namespace bench {
namespace {

long resident_kib() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE) / 1024;
}

void print_memory() {
  const perfsplit::Collector collector("bench");
  perfsplit::Options options;
  options.events = {"real-time", "cpu-time"};
  perfsplit::Session session(options);
  session.start();
  long windows = 0;
  const auto resident_after = [&](long total) {
    for (; windows < total; ++windows) perfsplit::GcWindow{collector};
    return resident_kib();
  };
  resident_after(0);
  const long after_few = resident_after(1'000'000);
  const long after_many = resident_after(10'000'000);
  fmt::print(
      "\nResident size in a session: {} KiB after 1 million windows, {} KiB after {} million\n",
      after_few, after_many, session.stop().gc.windows / 1'000'000);
}

double median_open_ms() {
  std::array<double, 5> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    perfsplit::Session session;
    session.start();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

void print_scaling() {
  print_memory();
  fmt::print("\nOpening and starting a session with the default events\n{:>8}{:>10}{:>14}\n",
             "Threads", "ms", "us a thread");
  for (const int threads : {1, 250, 500, 1000, 2000}) {
    const support::Crowd sleepers(threads - 1);
    const double time = median_open_ms();
    fmt::print("{:>8}{:>10.1f}{:>14.0f}\n", threads, time, 1000 * time / threads);
  }
}

}  // namespace bench
