#include "session/birth_log.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <map>

#include "os/perf_event.hpp"

namespace perfsplit::session {
namespace {

constexpr std::size_t ring_pages = 16;
constexpr long most_descriptors = 256;

// One record, with the time that every record ends in.
struct Note {
  std::uint32_t type = 0;
  int pid = 0;
  std::array<char, 48> body{};
  std::int64_t time_ns = 0;

  template <class Field>
  [[nodiscard]] Field at(std::size_t offset) const {
    Field field{};
    std::memcpy(&field, &body[offset], sizeof field);
    return field;
  }
};

os::Descriptor open_on(int tid, int cpu) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.inherit = 1;
  attributes.inherit_thread = 1;
  attributes.inherit_stat = 1;
  attributes.task = 1;
  attributes.comm = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return os::open_event(attributes, tid, cpu, -1);
}

// Returns whether the ring was too full to take more.
bool drain(perf_event_mmap_page& page, std::vector<Note>& notes) {
  const char* data = reinterpret_cast<const char*>(&page) + page.data_offset;
  const auto copy = [&](void* to, std::uint64_t position, std::size_t size) {
    for (std::size_t byte = 0; byte < size; ++byte)
      static_cast<char*>(to)[byte] = data[(position + byte) % page.data_size];
  };
  const std::uint64_t head = __atomic_load_n(&page.data_head, __ATOMIC_ACQUIRE);
  const bool full = head - page.data_tail + 2 * sizeof(Note) > page.data_size;
  for (std::uint64_t position = page.data_tail; position < head;) {
    perf_event_header header{};
    copy(&header, position, sizeof header);
    if (header.size < sizeof header + sizeof(std::int64_t)) break;
    Note& note = notes.emplace_back();
    note.type = header.type;
    copy(note.body.data(), position + sizeof header,
         std::min(note.body.size() - 1, header.size - sizeof header));
    copy(&note.time_ns, position + header.size - sizeof note.time_ns, sizeof note.time_ns);
    note.pid = note.at<int>(0);
    position += header.size;
  }
  __atomic_store_n(&page.data_tail, head, __ATOMIC_RELEASE);
  return full;
}

}  // namespace

BirthLog::BirthLog(std::span<const int> tids) {
  const int cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_CONF));
  rings_.resize(cpus);
  ring_descriptors_.resize(cpus);
  const long available = os::free_descriptors() / 4;
  for (const int tid : tids) {
    const long allowed = followed_.empty() ? available : std::min(available, most_descriptors);
    if (std::ssize(events_) + cpus > allowed) break;
    if (follow(tid, cpus)) followed_.push_back(tid);
    if (followed_.empty()) break;
  }
}

bool BirthLog::follow(int tid, int cpus) {
  for (int cpu = 0; cpu < cpus; ++cpu) {
    os::Descriptor event = open_on(tid, cpu);
    if (event.error() == ENODEV) continue;  // offline
    if (!event.is_open()) return false;
    if (rings_[cpu].address() == nullptr) {
      rings_[cpu] = os::Mapping::of_event(event.get(), ring_pages, true);
      ring_descriptors_[cpu] = event.get();
      if (rings_[cpu].address() == nullptr) return false;
    } else if (os::call(SYS_ioctl, event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring_descriptors_[cpu]) <
               0) {
      return false;
    }
    events_.push_back(std::move(event));
  }
  return true;
}

bool BirthLog::follows(int tid) const {
  return std::find(followed_.begin(), followed_.end(), tid) != followed_.end();
}

std::vector<Birth> BirthLog::read() {
  std::vector<Note> notes;
  overflowed_ = false;
  for (const os::Mapping& ring : rings_) {
    if (ring.address() != nullptr)
      overflowed_ |= drain(*static_cast<perf_event_mmap_page*>(ring.address()), notes);
  }
  std::stable_sort(notes.begin(), notes.end(), [](const Note& left, const Note& right) {
    return left.time_ns < right.time_ns;
  });
  const int pid = os::process_id();
  std::vector<Birth> births;
  std::map<int, std::size_t> latest;
  for (const Note& note : notes) {
    // The fields are those of perf_event_open(2): pid, ppid, tid, ptid; or pid, tid and the rest.
    const bool is_task = note.type == PERF_RECORD_FORK || note.type == PERF_RECORD_EXIT;
    const int tid = note.at<int>(is_task ? 8 : 4);
    if (note.pid != pid) continue;
    if (note.type == PERF_RECORD_FORK) {
      const int parent = note.at<int>(12);
      const auto known = latest.find(parent);
      births.push_back({tid,
                        parent,
                        known != latest.end() ? births[known->second].name : "",
                        note.time_ns,
                        {},
                        0,
                        0});
      latest[tid] = births.size() - 1;
    }
    if (!latest.contains(tid)) continue;
    Birth& birth = births[latest[tid]];
    if (note.type == PERF_RECORD_COMM) birth.name = &note.body[8];
    if (note.type == PERF_RECORD_EXIT) birth.exit_ns = note.time_ns;
    if (note.type == PERF_RECORD_READ) {
      birth.minor_faults += note.at<std::int64_t>(8);
      birth.cpu_ns += note.at<std::int64_t>(16);
    }
  }
  return births;
}

}  // namespace perfsplit::session
