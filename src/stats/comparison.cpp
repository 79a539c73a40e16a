#include "stats/comparison.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace perfsplit::stats {
namespace {

// Holds the fourth power of any double.
using Wide = long double;

struct Mean {
  explicit Mean(const Sampled& samples)
      : value(samples.mean),
        freedom(static_cast<Wide>(samples.count - 1)),
        variance(Wide{samples.stddev} * samples.stddev / freedom) {}

  Wide value;
  Wide freedom;
  Wide variance;  // of the mean itself
};

// The square of Student's t for `after - scale * before`.
Wide critical_square(const Mean& before, const Mean& after, Wide scale) {
  const Wide scaled = scale * scale * before.variance;
  const Wide share = after.variance > 0 ? after.variance / (after.variance + scaled) : 0;
  const Wide freedom =
      1 / (share * share / after.freedom + (1 - share) * (1 - share) / before.freedom);
  const Wide t = quantile(boost::math::students_t(static_cast<double>(freedom)), 0.975);
  return t * t;
}

std::optional<double> if_finite(Wide number) {
  return std::abs(number) <= std::numeric_limits<double>::max()
             ? std::optional(static_cast<double>(number))
             : std::nullopt;
}

Verdict test_difference(const Mean& before, const Mean& after) {
  const Wide difference = after.value - before.value;
  if (difference * difference <=
      critical_square(before, after, 1) * (before.variance + after.variance))
    return Verdict::no_clear_change;
  return difference > 0 ? Verdict::increase : Verdict::decrease;
}

// The ratios r, from 0 up, at which `after - r * before` cannot be told from zero. They lie between
// the roots of a r^2 - 2 b r + c.
void add_interval(const Mean& before, const Mean& after, double ratio, Change& change) {
  if (before.variance == 0 && after.variance == 0) {
    change.low = change.high = ratio;
    return;
  }
  const Wide t2 = critical_square(before, after, ratio);
  const Wide a = before.value * before.value - t2 * before.variance;
  const Wide b = before.value * after.value;
  const Wide c = after.value * after.value - t2 * after.variance;
  // b^2 - a c, with the terms that cancel left out.
  const Wide discriminant = t2 * (after.value * after.value * before.variance + after.variance * a);
  const Wide sum = b + std::sqrt(std::max<Wide>(discriminant, 0));
  change.low = c > 0 ? std::min(ratio, if_finite(c / sum).value_or(ratio)) : 0;
  if (a > 0) change.high = if_finite(std::max<Wide>(ratio, sum / a));
}

}  // namespace

Change compare_means(const Sampled& before, const Sampled& after) {
  Change change;
  change.before = before.mean;
  change.after = after.mean;
  if (before.mean > 0 && after.mean >= 0) change.ratio = if_finite(Wide{after.mean} / before.mean);
  if (before.count < 2 || after.count < 2) return change;
  if (!change.ratio) {
    change.verdict = test_difference(Mean(before), Mean(after));
    return change;
  }
  add_interval(Mean(before), Mean(after), *change.ratio, change);
  if (change.low > 1) change.verdict = Verdict::increase;
  if (change.high && *change.high < 1) change.verdict = Verdict::decrease;
  return change;
}

Gate check_limit(const Change& change, double percent) {
  // A rise of just the limit passes, however the two were rounded.
  const double limit = (1 + percent / 100) * (1 + 1e-14);
  if (change.low > limit) return Gate::failed;
  if (change.high && *change.high <= limit) return Gate::passed;
  if (change.before == 0 && change.after == 0) return Gate::passed;
  return change.before == 0 && change.verdict == Verdict::increase ? Gate::failed : Gate::undecided;
}

}  // namespace perfsplit::stats
