#include <fmt/core.h>

#include <map>
#include <string>

#include "base/text.h"
#include "server/routes.h"

namespace ferry::server {
namespace {

/// One metric's heading and lines. The format wants them together.
class Family {
 public:
  Family(std::string_view name, std::string_view type, std::string_view help)
      : name_(name),
        text_(fmt::format("# HELP ferry_{0} {2}\n# TYPE ferry_{0} {1}\n", name, type, help)) {}

  template <class Number>
  void add(std::string_view labels, Number value, std::string_view suffix = "") {
    text_ += fmt::format("ferry_{}{}{{{}}} {}\n", name_, suffix, labels, value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char letter : printable(value)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

std::string unit_labels(std::string_view unit) {
  const std::size_t slash = unit.find('/');
  return label("card", unit.substr(0, slash)) + ',' + label("unit", unit.substr(slash + 1));
}

std::string model_metrics(const std::vector<Repository::Entry>& entries) {
  Family ready("model_ready", "gauge", "1 if the model is loaded and has a working unit.");
  Family failed("failed_loads_total", "counter", "Loads that failed.");
  Family requests("requests_total", "counter", "Inference requests answered.");
  Family running("requests_in_flight", "gauge", "Requests queued or running.");
  Family samples("samples_total", "counter", "Images or samples inferred.");
  Family seconds("request_seconds", "histogram", "Time to a successful answer.");
  Family activities("activity_seconds_total", "counter", "Time in each step, over all threads.");
  Family jobs("unit_jobs_total", "counter", "Jobs that the unit has finished.");
  Family busy("unit_busy_seconds_total", "counter", "Time that the unit spent on those jobs.");

  for (const Repository::Entry& entry : entries) {
    const std::string model = label("model", entry.name);
    const Metrics::Counts counts = entry.metrics->read(entry.instance);
    ready.add(model, int{entry.is_ready()});
    failed.add(model, counts.failed_loads);
    for (const auto& [status, count] : counts.requests) {
      requests.add(fmt::format("{},code=\"{}\"", model, static_cast<unsigned>(status)), count);
    }
    running.add(model, counts.running);
    samples.add(model, counts.samples);
    for (std::size_t i = 0; i < Metrics::kBuckets.size(); ++i) {
      seconds.add(fmt::format("{},le=\"{}\"", model, Metrics::kBuckets[i]), counts.within[i],
                  "_bucket");
    }
    const std::int64_t successes = counts.requests.at(Status::ok);
    seconds.add(model + ",le=\"+Inf\"", successes, "_bucket");
    seconds.add(model, counts.seconds, "_sum");
    seconds.add(model, successes, "_count");
    for (const auto& [activity, time] : counts.usage.seconds) {
      activities.add(model + ',' + label("activity", activity), time);
    }
    for (const auto& [unit, used] : counts.usage.units) {
      jobs.add(model + ',' + unit_labels(unit), used.jobs);
      busy.add(model + ',' + unit_labels(unit), used.seconds);
    }
  }
  return ready.text() + failed.text() + requests.text() + running.text() + samples.text() +
         seconds.text() + activities.text() + jobs.text() + busy.text();
}

std::string hardware_metrics(const std::vector<Repository::Entry>& entries) {
  Hardware hardware;
  for (const Repository::Entry& entry : entries) {
    if (entry.instance != nullptr) entry.instance->add_hardware(hardware);
  }
  Family ready("unit_ready", "gauge", "1 if the unit takes jobs, and 0 if it is set aside.");
  Family memory("card_memory_bytes", "gauge", "Card memory that the units can reach.");
  Family used("card_memory_used_bytes", "gauge", "Card memory that the server holds.");
  Family celsius("card_temperature_celsius", "gauge", "The FPGA's temperature.");
  Family watts("card_power_watts", "gauge", "The board's power.");

  for (const auto& [unit, works] : hardware.units) ready.add(unit_labels(unit), int{works});
  for (const auto& [name, card] : hardware.cards) {
    const std::string labels = label("card", name);
    memory.add(labels, card.memory);
    used.add(labels, card.memory_used);
    if (card.celsius) celsius.add(labels, *card.celsius);
    if (card.watts) watts.add(labels, *card.watts);
  }
  return ready.text() + memory.text() + used.text() + celsius.text() + watts.text();
}

}  // namespace

HttpResponse write_metrics(const Repository& repository) {
  const std::vector<Repository::Entry> entries = repository.entries();
  return {.body = model_metrics(entries) + hardware_metrics(entries),
          .headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}};
}

}  // namespace ferry::server
