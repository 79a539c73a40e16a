// What each hook does to one ledger. Runs inside hooks.
#pragma once

#include "hooks/in_hook/readers.hpp"

namespace perfsplit::hooks {

// The seat that a hook is running in.
struct Visit {
  ThreadSlot& slot;
  Seat& seat;
  bool interrupts_hook;
};

enum class Ending : std::uint8_t { by_hook, by_exit };

void begin_window(Ledger& ledger, const Visit& visit, Window window);
void end_window(Ledger& ledger, const Visit& visit, const Seat& seat, Window window, Ending ending);
void mark_safepoint(Ledger& ledger, const Visit& visit);
void mark_cycle(Ledger& ledger, const Visit& visit, Window window);
void change_role(Ledger& ledger, const Visit& visit, std::uint32_t role);
void leave_ledger(Ledger& ledger, const Visit& visit);

// For a session that is starting: takes in a window that was opened before it, if one is open.
void take_in_open_window(Ledger& ledger, const ThreadSlot& slot, const Seat& seat, Account* account,
                         bool is_own);

// A Scope::thread session's own windows reach its one account and nothing else, so they skip the
// openness and the sweep. These paths are what calibration measures: keep them straight.
PERFSPLIT_INLINE void settle_solo(Ledger& ledger, int own_change, std::int64_t now_ns) {
  Account& account = *ledger.accounts;
  if (ledger.layout.software == 0 && ledger.layout.user_reads) {
    OwnCounterReader reader{{}, ledger};
    settle(ledger, account, account.spare, own_change, now_ns, reader);
  } else {
    OwnReader reader(ledger, account, now_ns, false);
    settle(ledger, account, account.spare, own_change, now_ns, reader);
  }
}

constexpr std::uint64_t solo_window = Entry::open | Entry::counted | 1U << Entry::account_shift;

PERFSPLIT_INLINE void begin_solo(Ledger& ledger, Window window) {
  const std::int64_t now_ns = os::now_ns();
  Entry& entry = *ledger.solo_entry;
  entry.start_ns = now_ns;
  entry.kind_slot = window.kind_slot();
  entry.state.store(entry.state.load(std::memory_order_relaxed) + Entry::next_serial + solo_window,
                    std::memory_order_release);
  settle_solo(ledger, 1, now_ns);
}

PERFSPLIT_INLINE void end_solo(Ledger& ledger, Window window) {
  const std::int64_t now_ns = os::now_ns();
  settle_solo(ledger, -1, now_ns);
  Entry& entry = *ledger.solo_entry;
  entry.end_ns = now_ns;
  ledger.tally.record(window.kind_slot(), std::max<std::int64_t>(entry.start_ns, ledger.origin_ns),
                      now_ns);
  entry.state.store(entry.state.load(std::memory_order_relaxed) - solo_window,
                    std::memory_order_release);
}

}  // namespace perfsplit::hooks
