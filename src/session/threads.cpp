#include "session/threads.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "hooks/in_hook/readers.hpp"
#include "hooks/roles.hpp"
#include "session/columns.hpp"
#include "session/evaluate.hpp"
#include "session/reasons.hpp"

namespace perfsplit::session {
namespace {

using counters::cpu_time;
using counters::software_count;
using hooks::Statement;
using hooks::sum_of;

class ThreadReader {
 public:
  ThreadReader(const Plan& plan, const hooks::Ledger& ledger, const Windows& windows)
      : plan_(plan), ledger_(ledger), windows_(windows) {}

  [[nodiscard]] Thread from_statement(const Statement& statement, const Birth* birth) const {
    Thread thread = make_thread(statement.tid, statement.channels);
    thread.statement = &statement;
    thread.figures.name = statement.name.data();
    thread.figures.role = static_cast<Role>(statement.role);
    thread.figures.spawned = statement.adopted_ns != 0 && ledger_.troubles.threads_unlisted == 0;
    if (birth != nullptr && thread.figures.name.empty()) thread.figures.name = birth->name;
    const std::int64_t born_ns = birth != nullptr ? birth->born_ns : ledger_.closing.start_ns;
    std::int64_t ended_ns = statement.ended_ns != 0 ? statement.ended_ns : ledger_.closing.stop_ns;
    if (birth != nullptr && birth->exit_ns) ended_ns = *birth->exit_ns;
    set_lifetime(thread, birth != nullptr || statement.adopted_ns == 0, born_ns, ended_ns);
    // A copy comes with no birth log, but a thread that has hardly run has only just started.
    constexpr std::int64_t thread_start_ns = 1'000'000;
    const bool is_newborn =
        ledger_.is_copy && statement.before_adoption[cpu_time] < thread_start_ns;
    thread.missed_by_edges = statement.adopted_ns != 0 && !statement.announced && !is_newborn &&
                             windows_.has_world_edge_in(born_ns, statement.adopted_ns);
    add_software_held_back(thread, statement);
    judge_counters(thread, statement);
    if (thread.missed_by_edges)
      thread.books.lower_splits(Status::estimated, reasons::started_unseen);
    return thread;
  }

  // A thread that no hook ever saw.
  [[nodiscard]] Thread from_outside(int tid, const Birth* birth) const {
    Thread thread = make_thread(tid, nullptr);
    thread.figures.spawned = true;
    if (birth != nullptr) thread.figures.name = birth->name;
    const std::int64_t born_ns = birth != nullptr ? birth->born_ns : ledger_.closing.start_ns;
    const std::int64_t ended_ns = birth != nullptr
                                      ? birth->exit_ns.value_or(ledger_.closing.stop_ns)
                                      : ledger_.closing.stop_ns;
    set_lifetime(thread, birth != nullptr, born_ns, ended_ns);
    Books& books = thread.books;
    books.term_soundness.lower(Status::unavailable, reasons::no_own_counters);
    const hooks::SoftwareCounts counts =
        birth != nullptr && birth->exit_ns ? final_counts(thread, *birth) : live_counts(thread);
    const hooks::Column column =
        windows_.is_world_stopped_at(born_ns) ? hooks::pause : hooks::mutator;
    for (int channel = 0; channel < software_count; ++channel)
      books.software[channel][column] = counts[channel];
    thread.missed_by_edges = windows_.has_world_edge_in(born_ns, ended_ns);
    if (thread.missed_by_edges) books.lower_splits(Status::unavailable, reasons::started_unseen);
    return thread;
  }

  void match_role(Thread& thread) const {
    const Statement* statement = thread.statement;
    const auto role =
        static_cast<Role>(hooks::role_by_rules(thread.figures.tid, thread.figures.name.c_str()));
    const bool unmatched = thread.figures.role == Role::mutator && role != Role::mutator &&
                           (statement == nullptr || !statement->role_chosen);
    if (unmatched) thread.figures.role = role;
    const bool has_run = sum_of(thread.books.software[cpu_time]) > 0 ||
                         plan_.layout.software == 0 || statement == nullptr;
    const bool matters =
        thread.figures.role != Role::runtime || windows_.all[PERFSPLIT_REACH_HELPERS] > 0;
    thread.role_came_late =
        matters && ((unmatched && has_run) || (statement != nullptr && statement->matched_late));
    if (!thread.role_came_late) return;
    thread.books.lower_splits(Status::estimated, reasons::role_came_late);
    // A thread that was there at the start may have had another job until it was matched.
    if ((!unmatched && !thread.figures.spawned) || thread.figures.role != Role::gc ||
        (statement != nullptr && statement->role_chosen))
      return;
    // Which of its work fell inside windows is lost, but none of it is the mutator's.
    const Split real = thread.books.real;
    thread.corrections.pair_with(thread.books, [](Split& correction, const Split& own) {
      correction[hooks::concurrent] += own[hooks::mutator];
    });
    thread.books.pair_with(thread.books, [](Split& own, const Split&) {
      move_from_mutator(own, hooks::concurrent, own[hooks::mutator]);
    });
    thread.books.real = real;
    thread.corrections.real = {};
  }

 private:
  [[nodiscard]] Thread make_thread(int tid, const Split* channels) const {
    Thread thread{{}, Books(plan_, channels), nullptr, false, false, Books(plan_, nullptr)};
    thread.figures.tid = tid;
    return thread;
  }

  void set_lifetime(Thread& thread, bool known, std::int64_t born_ns, std::int64_t ended_ns) const {
    const auto in_run = [&](std::int64_t ns) {
      return std::clamp(ns, ledger_.closing.start_ns, ledger_.closing.stop_ns);
    };
    thread.books.real_soundness.lower_split(Status::unavailable, std::string(total_only));
    if (!known)
      return thread.books.real_soundness.lower(Status::unavailable,
                                               "the thread's start was not seen");
    thread.figures.real_ns = thread.books.real[hooks::mutator] =
        std::max<std::int64_t>(0, in_run(ended_ns) - in_run(born_ns));
  }

  void add_software_held_back(Thread& thread, const Statement& statement) const {
    Books& books = thread.books;
    const Split cpu = books.software[cpu_time];
    const bool one_column = std::count(cpu.begin(), cpu.end(), 0) >= 2;
    const bool is_helper = statement.role != PERFSPLIT_ROLE_MUTATOR;
    for (int channel = 0; channel < software_count; ++channel) {
      Split& split = books.software[channel];
      Split& correction = thread.corrections.software[channel];
      split[statement.column_before_adoption] += statement.before_adoption[channel];
      split[statement.column_at_stop] += statement.found_at_stop[channel];
      correction[statement.column_at_stop] += statement.found_at_stop[channel];
      const Split shares = apportion(statement.unplaced[channel], cpu);
      for (int column = 0; column < hooks::column_count; ++column) split[column] += shares[column];
      if (statement.unplaced[channel] > 0 && !one_column)
        books.software_soundness[channel].lower_split(Status::estimated, reasons::unplaced);
      if ((statement.doubtful >> channel & 1U) != 0) {
        correction[hooks::concurrent] += shares[hooks::concurrent];
        // A window that stopped the world has taken its share already.
        if (windows_.all[PERFSPLIT_REACH_WORLD] == 0)
          correction[hooks::pause] += shares[hooks::pause];
      }
      const bool watch_saw_it =
          statement.watched && statement.adopted_ns == 0 && channel != counters::system_time;
      if (!statement.fully_read && !watch_saw_it && (channel != cpu_time || !statement.watched)) {
        books.software_soundness[channel].lower(
            is_helper || statement.watched ? Status::estimated : Status::unavailable,
            reasons::exited_unseen);
      }
    }
  }

  void judge_counters(Thread& thread, const Statement& statement) const {
    Soundness& soundness = thread.books.term_soundness;
    const bool mixed =
        plan_.layout.inheritance == counters::Inheritance::shared && statement.has_children;
    if (!statement.has_counters || mixed)
      soundness.lower(Status::unavailable, reasons::no_own_counters);
    if (statement.adopted_ns != 0)
      soundness.lower(Status::estimated,
                      "the thread's own counters only began once a hook had met it");
  }

  static hooks::SoftwareCounts final_counts(Thread& thread, const Birth& birth) {
    auto& soundness = thread.books.software_soundness;
    const Status of_faults = birth.minor_faults ? Status::estimated : Status::unavailable;
    soundness[counters::minor_faults].lower(of_faults, reasons::exited_unseen);
    soundness[counters::major_faults].lower(of_faults, reasons::exited_unseen);
    if (!birth.cpu_ns) soundness[cpu_time].lower(Status::unavailable, reasons::exited_unseen);
    for (const int channel :
         {counters::system_time, counters::voluntary_switches, counters::involuntary_switches}) {
      soundness[channel].lower(Status::unavailable, reasons::exited_unseen);
    }
    return {birth.cpu_ns.value_or(0), 0, birth.minor_faults.value_or(0), 0, 0, 0};
  }

  static hooks::SoftwareCounts live_counts(Thread& thread) {
    const int tid = thread.figures.tid;
    os::Usage usage;
    os::ThreadName name{};
    if (os::read_thread_name(tid, name)) thread.figures.name = name.data();
    const bool readable = os::read_thread_usage(tid, usage);
    hooks::SoftwareCounts counts = hooks::counts_of(usage);
    counts[cpu_time] = os::cpu_clock_ns(os::thread_clock(tid));
    if (readable && counts[cpu_time] >= 0) return counts;
    for (Soundness& soundness : thread.books.software_soundness)
      soundness.lower(Status::unavailable, reasons::exited_unseen);
    return {};
  }

  const Plan& plan_;
  const hooks::Ledger& ledger_;
  const Windows& windows_;
};

std::vector<const Statement*> statements_of(const hooks::Ledger& ledger) {
  std::vector<const Statement*> statements;
  std::set<std::pair<int, std::int64_t>>
      seen;  // a thread that retires during the stop may have two
  for (const auto& list : {ledger.statements, ledger.retired}) {
    for (const Statement& statement : list) {
      if (statement.ready.load(std::memory_order_acquire) &&
          seen.emplace(statement.tid, statement.adopted_ns).second)
        statements.push_back(&statement);
    }
  }
  return statements;
}

std::set<int> unknown_living_threads(const hooks::Ledger& ledger) {
  std::set<int> tids;
  if (!ledger.layout.whole_process || !ledger.strangers || ledger.is_copy ||
      ledger.troubles.threads_unlisted != 0)
    return tids;
  os::Directory directory(os::own_threads);
  for (int tid = directory.next_number(); tid >= 0; tid = directory.next_number()) tids.insert(tid);
  return tids;
}

// The threads that were born before the stop and alive after the start, by id.
class Births {
 public:
  Births(const hooks::Closing& closing, BirthLog* log) {
    if (log != nullptr) all_ = log->read();
    for (const Birth& birth : all_) {
      const bool in_run = birth.born_ns <= closing.stop_ns &&
                          birth.exit_ns.value_or(closing.stop_ns) >= closing.start_ns;
      if (in_run) in_run_[birth.tid] = &birth;
    }
  }

  [[nodiscard]] const Birth* find(int tid) const {
    const auto found = in_run_.find(tid);
    return found != in_run_.end() ? found->second : nullptr;
  }

  // Adds those of the run to `tids`, and takes the others out.
  void correct(std::set<int>& tids) const {
    for (const Birth& birth : all_) tids.erase(birth.tid);
    for (const auto& [tid, birth] : in_run_) tids.insert(tid);
  }

 private:
  std::vector<Birth> all_;
  std::map<int, const Birth*> in_run_;
};

// Spawned threads go last, by birth. One that never took a name has its parent's.
void order_and_name(std::vector<Thread>& threads, const Births& births) {
  const auto rank = [&](const Thread& thread) {
    const Birth* birth = thread.figures.spawned ? births.find(thread.figures.tid) : nullptr;
    return std::pair(thread.figures.spawned, birth != nullptr ? birth->born_ns : 0);
  };
  std::stable_sort(threads.begin(), threads.end(), [&](const Thread& left, const Thread& right) {
    return rank(left) < rank(right);
  });
  std::map<int, std::string> names;
  for (Thread& thread : threads) {
    const Birth* birth = births.find(thread.figures.tid);
    if (thread.figures.name.empty() && birth != nullptr) thread.figures.name = names[birth->parent];
    names[thread.figures.tid] = thread.figures.name;
  }
}

}  // namespace

ThreadFigures figures_of(const Plan& plan, const Thread& thread) {
  ThreadFigures figures = thread.figures;
  for (std::size_t recipe = 0; recipe < plan.recipes.size(); ++recipe) {
    if (plan.recipes[recipe].is_in_ledger())
      figures.events.push_back(evaluate(plan, recipe, thread.books));
  }
  return figures;
}

Threads read_threads(const Plan& plan, const hooks::Ledger& ledger, const Windows& windows,
                     BirthLog* birth_log) {
  const ThreadReader reader(plan, ledger, windows);
  // /proc first: a thread that leaves it afterwards is in the log by then.
  std::set<int> strangers = unknown_living_threads(ledger);
  const Births births(ledger.closing, birth_log);
  births.correct(strangers);

  Threads threads;
  threads.complete =
      ledger.troubles.statements_dropped == 0 && (birth_log == nullptr || !birth_log->overflowed());
  for (const Statement* statement : statements_of(ledger)) {
    strangers.erase(statement->tid);
    const bool is_initial = statement->adopted_ns == 0;
    const bool left_before_start =
        statement->ended_ns != 0 && statement->ended_ns < ledger.closing.start_ns;
    if (left_before_start) continue;
    threads.list.push_back(
        reader.from_statement(*statement, is_initial ? nullptr : births.find(statement->tid)));
    if (birth_log != nullptr && is_initial && statement->has_children &&
        !birth_log->follows(statement->tid))
      threads.complete = false;
  }
  for (const int tid : strangers)
    threads.list.push_back(reader.from_outside(tid, births.find(tid)));
  order_and_name(threads.list, births);

  const bool has_cpu_time = plan.layout.software != 0 && ledger.troubles.clock_error == 0;
  for (Thread& thread : threads.list) {
    reader.match_role(thread);
    if (has_cpu_time && thread.books.software_soundness[cpu_time].status != Status::unavailable) {
      thread.figures.cpu_ns = sum_of(thread.books.software[cpu_time]);
    }
  }
  return threads;
}

}  // namespace perfsplit::session
