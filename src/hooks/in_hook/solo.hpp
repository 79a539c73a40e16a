// A Scope::thread session's own windows. They reach its one account and nothing else, so they skip
// the openness and the sweep. Runs inside hooks; calibration measures these paths, so keep them
// straight.
//
// Without software events they skip the account too, while nobody else has touched it. It goes on
// charging the mutator, the SoloBook notes how much of that fell in windows, and the stop moves it.
#pragma once

#include "hooks/in_hook/counter_reads.hpp"
#include "os/clock.hpp"

namespace perfsplit::hooks {

// Lets the book take windows from here on, if the account is in the mutator's column. The account
// must have just been settled by its own thread.
void open_solo_book(Ledger& ledger);

// Ends the book's window at the account's last settling.
void close_booked_window(Ledger& ledger);

void begin_in_account(Ledger& ledger, std::int64_t now_ns);
void end_in_account(Ledger& ledger, std::int64_t now_ns);

// Other threads publish a window before they read the account, so a reading in flight shows here
// too.
PERFSPLIT_INLINE bool is_book_current(const Ledger& ledger) {
  return ledger.solo.head == ledger.accounts->head.load(std::memory_order_relaxed) &&
         ledger.solo.openness == ledger.open.load(std::memory_order_relaxed);
}

PERFSPLIT_INLINE void begin_in_book(Ledger& ledger, std::int64_t now_ns) {
  SoloBook& book = ledger.solo;
  book.real.base = book.real.moved - now_ns;
  read_starter_groups(ledger, 0, [lines = book.lines](int channel, std::int64_t count) {
    lines[channel].base = lines[channel].moved - count;
  });
  book.has_window.store(true, std::memory_order_release);
}

constexpr std::uint64_t solo_window = Entry::open | Entry::counted | 1U << Entry::account_shift;

PERFSPLIT_INLINE void begin_solo(Ledger& ledger, Window window) {
  const std::int64_t now_ns = os::now_ns();
  Entry& entry = *ledger.solo_entry;
  entry.start_ns = now_ns;
  entry.kind_slot = window.kind_slot();
  entry.state.store(entry.state.load(std::memory_order_relaxed) + Entry::next_serial + solo_window,
                    std::memory_order_release);
  if (is_book_current(ledger)) {
    begin_in_book(ledger, now_ns);
  } else {
    begin_in_account(ledger, now_ns);
  }
}

PERFSPLIT_INLINE void end_solo(Ledger& ledger, Window window) {
  const std::int64_t now_ns = os::now_ns();
  SoloBook& book = ledger.solo;
  if (is_book_current(ledger)) {
    book.real.moved = book.real.base + now_ns;
    read_starter_groups(ledger, 0, [lines = book.lines](int channel, std::int64_t count) {
      lines[channel].moved = lines[channel].base + count;
    });
    book.has_window.store(false, std::memory_order_release);
  } else {
    end_in_account(ledger, now_ns);
  }
  Entry& entry = *ledger.solo_entry;
  entry.end_ns = now_ns;
  ledger.tally.record(window.kind_slot(), entry.start_ns, now_ns);
  entry.state.store(entry.state.load(std::memory_order_relaxed) - solo_window,
                    std::memory_order_release);
}

}  // namespace perfsplit::hooks
