#include "stats/statistics.hpp"

#include <algorithm>
#include <boost/accumulators/accumulators.hpp>
#include <boost/accumulators/statistics/mean.hpp>
#include <boost/accumulators/statistics/stats.hpp>
#include <boost/accumulators/statistics/variance.hpp>
#include <cmath>
#include <limits>

namespace perfsplit::stats {

Statistics describe(std::vector<long double> values) {
  namespace accumulators = boost::accumulators;
  if (values.empty()) return {};
  // Boost's median is an estimate, so that one comes from sorting.
  std::sort(values.begin(), values.end());
  const long double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  // Boost's variance loses its digits on large counts, so it is given their distances from the
  // median.
  accumulators::accumulator_set<
      long double, accumulators::stats<accumulators::tag::mean, accumulators::tag::variance>>
      moments;
  for (const long double value : values) moments(value - median);
  return {static_cast<double>(values.front()), static_cast<double>(values.back()),
          static_cast<double>(median + accumulators::mean(moments)), static_cast<double>(median),
          static_cast<double>(std::sqrt(accumulators::variance(moments)))};
}

std::int64_t scale(std::int64_t count, std::int64_t enabled, std::int64_t running) {
  const Product scaled = (Product{count} * enabled + running / 2) / running;
  return static_cast<std::int64_t>(
      std::min<Product>(scaled, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace perfsplit::stats
