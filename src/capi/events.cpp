#include "capi/handles.hpp"

using perfsplit::capi::given;
using perfsplit::capi::guarded;

perfsplit_error perfsplit_events_list(const char* pattern, perfsplit_events** events) {
  return guarded([&] {
    perfsplit_events*& out = given(events, "events");
    out = new perfsplit_events{perfsplit::list_events(pattern != nullptr ? pattern : "")};
  });
}

perfsplit_error perfsplit_events_find(const char* name, perfsplit_events** events) {
  return guarded([&] {
    perfsplit_events*& out = given(events, "events");
    out = new perfsplit_events{{perfsplit::find_event(&given(name, "name"))}};
  });
}

size_t perfsplit_events_count(const perfsplit_events* events) {
  return events != nullptr ? events->list.size() : 0;
}

int perfsplit_events_available(const perfsplit_events* events, size_t index) {
  return index < perfsplit_events_count(events) && events->list[index].available ? 1 : 0;
}

const char* perfsplit_events_text(const perfsplit_events* events, size_t index,
                                  perfsplit_event_field field) {
  using perfsplit::Event;
  constexpr std::array fields{&Event::name, &Event::label, &Event::description, &Event::formula,
                              &Event::note, &Event::unit,  &Event::reason};
  const auto number = static_cast<std::size_t>(field);
  if (index >= perfsplit_events_count(events) || number >= fields.size()) return nullptr;
  return (events->list[index].*fields[number]).c_str();
}

void perfsplit_events_free(perfsplit_events* events) { delete events; }
