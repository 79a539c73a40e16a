// Asserting on a measurement in a GoogleTest, with a table for each test.

#include <perfsplit/gtest.hpp>
#include <vector>

namespace {

using namespace std::chrono_literals;
namespace expect = perfsplit::gtest;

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

perfsplit::Measurement fill_a_cache(int count) {
  Cache cache;
  return perfsplit::measure([&] {
    for (int value = 0; value < count; ++value) cache.add(value);
  });
}

TEST(Cache, CollectsOnlyWhenItIsFull) {
  EXPECT_THAT(fill_a_cache(1000), expect::no_collection());
  EXPECT_THAT(fill_a_cache(10'500), expect::has_event("gc-count", 10));
}

TEST(Cache, PausesBriefly) { EXPECT_THAT(fill_a_cache(10'500), expect::longest_pause_under(10s)); }

TEST(Cache, CollectsInFewInstructions) {
  const perfsplit::Measurement result = fill_a_cache(10'500);
  PERFSPLIT_SKIP_IF_UNAVAILABLE(result, "PAPI_TOT_INS", perfsplit::Column::gc);
  EXPECT_THAT(result, expect::at_most(1'000'000, "PAPI_TOT_INS", perfsplit::Column::gc));
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new perfsplit::gtest::Listener);
  return RUN_ALL_TESTS();
}
