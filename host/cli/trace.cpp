#include <nlohmann/json.hpp>

#include "base/file.h"
#include "cli/running.h"

namespace ferry::cli {

// In Chrome's format, which Perfetto opens: a track a thread and a track a unit.
void write_trace(const Arguments& arguments, detail::Session& session) {
  if (arguments.trace.empty()) return;
  using Event = nlohmann::ordered_json;
  const execute::Trace trace = session.executor.timeline().take_trace();
  const auto microseconds = [](execute::Clock::duration time) {
    return std::chrono::duration<double, std::micro>(time).count();
  };

  // An event at a time, since a million of them as one document would take most of a gigabyte.
  std::string text = R"({"traceEvents":[)";
  const auto add = [&](const Event& event) {
    if (!text.ends_with('[')) text += ",\n";
    text += event.dump(-1, ' ', /*ensure_ascii=*/true, Event::error_handler_t::replace);
  };
  add({{"ph", "M"}, {"pid", 1}, {"name", "process_name"}, {"args", {{"name", "ferry"}}}});
  for (const auto& [name, track] : trace.tracks) {
    add({{"ph", "M"},
         {"pid", 1},
         {"tid", track},
         {"name", "thread_name"},
         {"args", {{"name", name}}}});
  }
  for (const execute::Trace::Interval& interval : trace.intervals) {
    add({{"ph", "X"},
         {"pid", 1},
         {"tid", interval.track},
         {"name", execute::kActivityNames[static_cast<std::size_t>(interval.activity)]},
         {"ts", microseconds(interval.start)},
         {"dur", microseconds(interval.length)}});
  }
  text += "]}\n";
  write_file(arguments.trace, bytes_of(text));
}

}  // namespace ferry::cli
