// Why a value is less than exact, where more than one place can find it so.
#pragma once

namespace perfsplit::session::reasons {

constexpr const char* unplaced =
    "some of a thread's counts show only when it reads them itself, and were shared out by its CPU "
    "time";
constexpr const char* role_came_late =
    "a thread had run before a rule gave it its role; set the role in the thread, or start it "
    "before the session";
constexpr const char* started_unseen =
    "a thread may have been running, not yet known, when a window began or ended; call "
    "perfsplit_thread_role as it starts";
constexpr const char* exited_unseen = "a thread exited before all of its counts could be read";
constexpr const char* threads_unlisted =
    "the list of threads may be incomplete; totals hold all of them";
constexpr const char* zero_divisor = "it is a rate, and its divisor was zero";
constexpr const char* no_own_counters = "the thread had no counters of its own";
constexpr const char* threads_not_apart =
    "threads started, and the PMU has no room to count them apart from their parents; ask for "
    "fewer events, or use sample()";

}  // namespace perfsplit::session::reasons
