#include <random>

#include "support/checks.hpp"

namespace {

using namespace perfsplit;

Summary summary_of(const std::vector<double>& figures) {
  std::vector<Measurement> samples(figures.size());
  for (std::size_t index = 0; index < figures.size(); ++index) {
    Value& value = samples[index].events.emplace_back();
    value.name = "work";
    value.fractional.emplace().total = figures[index];
  }
  return summarize(std::move(samples));
}

Change change_of(const std::vector<double>& before, const std::vector<double>& after) {
  return compare(summary_of(before), summary_of(after)).at("work").total.value();
}

struct Normal {
  int samples;
  double mean;
  double noise;  // as a share of the mean
};

// The share of seeded trials whose change passes `test`.
template <class Test>
double share_of_trials(const char* what, Normal before, Normal after, Test test) {
  constexpr int trials = 4000;
  std::mt19937_64 random(1);
  const auto draw = [&](const Normal& source) {
    std::normal_distribution<double> normal(source.mean, source.mean * source.noise);
    std::vector<double> figures(source.samples);
    for (double& figure : figures) figure = normal(random);
    return figures;
  };
  int passed = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const std::vector<double> first = draw(before);
    passed += static_cast<int>(test(change_of(first, draw(after))));
  }
  std::cout << what << " in " << passed << " of " << trials << " trials, with " << before.samples
            << " and " << after.samples << " samples\n";
  return static_cast<double>(passed) / trials;
}

// The standard error of 5% in 4,000 trials is 0.34%.
TEST(Comparison, ClaimsAChangeBetweenLikeSamplesOneTimeInTwenty) {
  const auto claims = [](const Change& change) {
    return change.verdict != Verdict::no_clear_change;
  };
  for (const int samples : {5, 10, 30}) {
    const Normal source{samples, 1e9, 0.02};
    EXPECT_NEAR(share_of_trials("a change was claimed", source, source, claims), 0.05, 0.012);
  }
}

TEST(Comparison, FindsTenPercentUnderTwoPercentOfNoise) {
  const auto is = [](Verdict verdict) {
    return [=](const Change& change) { return change.verdict == verdict; };
  };
  EXPECT_EQ(
      share_of_trials("a rise was found", {10, 100, 0.02}, {10, 110, 0.02}, is(Verdict::increase)),
      1);
  EXPECT_GT(
      share_of_trials("a fall was found", {5, 100, 0.02}, {5, 90, 0.02}, is(Verdict::decrease)),
      0.99);
}

TEST(Comparison, TheIntervalHoldsTheTrueRatioWhenTheSidesAreUnlike) {
  const auto holds = [](const Change& change) { return change.low <= 3 && change.high >= 3; };
  EXPECT_NEAR(share_of_trials("it held", {6, 100, 0.2}, {20, 300, 0.01}, holds), 0.95, 0.012);
  EXPECT_NEAR(share_of_trials("it held", {20, 100, 0.01}, {4, 300, 0.1}, holds), 0.95, 0.012);
}

// Student's t is 4.302653 for two degrees of freedom, and 2.776445 for four.
TEST(Comparison, AgreesWithStudentsTable) {
  const double margin = 4.302653 * 2 / std::sqrt(3);
  const Change noisy_before = change_of({98, 100, 102}, {50, 50});
  EXPECT_NEAR(noisy_before.low.value(), 50 / (100 + margin), 1e-7);
  EXPECT_NEAR(noisy_before.high.value(), 50 / (100 - margin), 1e-7);
  const Change both = change_of({98, 100, 102}, {98, 100, 102});
  for (const double end : {both.low.value(), both.high.value()})
    EXPECT_NEAR(std::abs(100 - 100 * end) / std::sqrt(4.0 / 3 * (1 + end * end)), 2.776445, 1e-6);
}

TEST(Comparison, SeesASmallChangeInLargeCounts) {
  EXPECT_EQ(change_of({1e13, 1e13 + 2, 1e13 + 1}, {1e13 + 9, 1e13 + 8, 1e13 + 10}).verdict,
            Verdict::increase);
}

TEST(Comparison, IsFiniteAndOrderedWhateverTheSamples) {
  constexpr std::array<double, 9> figures{0, 0, 1, 2, 1000, -1, 1e-300, 9e18, 1e300};
  std::mt19937 random(2);
  const auto draw = [&] {
    std::vector<double> samples(1 + random() % 3);
    for (double& sample : samples) sample = figures.at(random() % figures.size());
    return samples;
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const std::vector<double> before = draw();
    const std::vector<double> after = draw();
    const Change change = change_of(before, after);
    for (const auto& number : {change.ratio, change.low, change.high})
      ASSERT_TRUE(!number || (std::isfinite(*number) && *number >= 0)) << trial;
    ASSERT_TRUE(!change.low || change.low <= change.ratio) << trial;
    ASSERT_TRUE(!change.high || change.high >= change.ratio) << trial;
    ASSERT_TRUE(change.verdict != Verdict::increase || change.after > change.before) << trial;
    ASSERT_TRUE(change.verdict != Verdict::decrease || change.after < change.before) << trial;
    if (before.size() == 1 || after.size() == 1)
      ASSERT_TRUE(change.verdict == Verdict::no_clear_change && !change.low) << trial;
  }
}

}  // namespace
