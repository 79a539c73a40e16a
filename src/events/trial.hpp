// Finding out what the PMU can count by trying it, on the calling thread.
#pragma once

#include <string>
#include <vector>

#include "events/recipe.hpp"

namespace perfsplit::events {

// Terms that are scheduled together: a group for each type of core.
using Block = std::vector<Term>;

// False if they are more than a layout holds. A block's groups are adjacent, in the order of its
// terms' encodings.
bool add_blocks(counters::Layout& layout, const std::vector<Block>& blocks);

// The share of the time that a block counted; exactly 1 if it always did. `groups` is its number of
// groups.
double coverage_of(std::int64_t enabled_ns, std::int64_t running_ns, std::size_t groups);

struct Trial {
  int error = 0;      // of the open or the read
  bool fits = false;  // every block counted all the time
};

// With Inheritance::separate, both copies have to fit.
Trial try_blocks(const std::vector<Block>& blocks,
                 counters::Inheritance inheritance = counters::Inheritance::none);

// Whether the blocks can be read without a system call, and faster so.
bool user_reads_pay(const std::vector<Block>& blocks);

// Why the terms cannot be counted together; empty if they can.
std::string obstacle_to(const Block& terms);

}  // namespace perfsplit::events
