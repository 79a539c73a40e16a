// Each thread's part in a stopped run, from its statement, the birth log or /proc.
#pragma once

#include "hooks/ledger.hpp"
#include "session/birth_log.hpp"
#include "session/books.hpp"
#include "session/windows.hpp"

namespace perfsplit::session {

struct Thread {
  ThreadFigures figures;  // without events
  Books books;
  const hooks::Statement* statement = nullptr;  // null if it never had an account
  // It may have been running, unknown, while the world stopped or restarted.
  bool missed_by_edges = false;
  // A rule gives it a role that it did not have while it ran.
  bool role_came_late = false;
  // What its own books have in a GC column and the ledger's totals have in the mutator's.
  Books corrections;
};

struct Threads {
  std::vector<Thread> list;
  bool complete = true;
};

Threads read_threads(const Plan& plan, const hooks::Ledger& ledger, const Windows& windows,
                     BirthLog* birth_log);

// With its events.
ThreadFigures figures_of(const Plan& plan, const Thread& thread);

}  // namespace perfsplit::session
