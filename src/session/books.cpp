#include "session/books.hpp"

#include <algorithm>

#include "stats/statistics.hpp"

namespace perfsplit::session {

void Soundness::lower(Status to, const std::string& why) {
  lower_split(to, why);
  if (to <= status) return;
  status = to;
  reason = why;
}

void Soundness::lower_split(Status to, const std::string& why) {
  if (to <= split_status) return;
  split_status = to;
  split_reason = why;
}

void Soundness::lower_by(const Soundness& other) {
  lower_split(other.split_status, other.split_reason);
  lower(other.status, other.reason);
}

Books::Books(const Plan& plan, const Split* channels) {
  const counters::Layout& layout = plan.layout;
  const auto channel = [&](int number) { return channels != nullptr ? channels[number] : Split{}; };
  const auto add = [](Split& sum, const Split& part) {
    std::transform(sum.begin(), sum.end(), part.begin(), sum.begin(), std::plus<>());
  };
  for (int number = 0; number < counters::software_count && layout.software != 0; ++number)
    software[number] = channel(number);
  int group = 0;
  for (const events::Block& block : plan.blocks) {
    const std::size_t first_term = terms.size();
    terms.resize(first_term + block.size());
    if (!layout.user_reads) {
      enabled_ns.push_back(channel(layout.enabled_channel(group)));
      running_ns.emplace_back();
    }
    for (std::size_t core_type = 0; core_type < block.front().size(); ++core_type, ++group) {
      const auto [first_counter, size] = layout.groups[group];
      for (int member = 0; member < size; ++member)
        add(terms[first_term + member], channel(layout.counter_channel(first_counter + member)));
      if (!layout.user_reads) add(running_ns.back(), channel(layout.running_channel(group)));
    }
  }
}

void Books::lower_splits(Status to, const std::string& why) {
  for (Soundness& soundness : software_soundness) soundness.lower_split(to, why);
  term_soundness.lower_split(to, why);
}

void move_from_mutator(Split& split, hooks::Column column, std::int64_t amount) {
  amount = std::min(amount, split[hooks::mutator]);
  split[hooks::mutator] -= amount;
  split[column] += amount;
}

Split apportion(std::int64_t amount, const Split& weights) {
  Split shares{amount, 0, 0};
  std::int64_t weight_left = hooks::sum_of(weights);
  for (const hooks::Column column : {hooks::pause, hooks::concurrent}) {
    if (weight_left > 0)
      move_from_mutator(shares, column,
                        stats::scale(shares[hooks::mutator], weights[column], weight_left));
    weight_left -= weights[column];
  }
  return shares;
}

}  // namespace perfsplit::session
