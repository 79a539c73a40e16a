// Printing and asserting on a table in a GoogleTest.

#include <gtest/gtest.h>

#include <iostream>
#include <perfsplit/perfsplit.hpp>
#include <vector>

namespace {

// A cache that drops everything when it is full: the simplest collector there is.
class Cache {
 public:
  void add(int value) {
    if (values_.size() == capacity) {
      const perfsplit::GcWindow window(collector_);
      values_.clear();
    }
    values_.push_back(value);
  }

 private:
  static constexpr std::size_t capacity = 1000;
  perfsplit::Collector collector_{"cache"};
  std::vector<int> values_;
};

TEST(Cache, CollectsOnlyWhenItIsFull) {
  Cache cache;
  const perfsplit::Measurement table = perfsplit::measure([&] {
    for (int value = 0; value < 10'500; ++value) cache.add(value);
  });
  std::cout << table;

  EXPECT_EQ(table.at("gc-count").total, 10);
  EXPECT_EQ(table.at("major-faults").gc, 0);
}

}  // namespace
