#pragma once

namespace bench {

// How a session's memory grows with its windows, and the time to open one with the threads.
void print_scaling();

}  // namespace bench
