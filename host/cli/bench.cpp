#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "api/pictures.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/running.h"
#include "place/cost.h"
#include "quantize/calibration.h"

namespace ferry::cli {
namespace {

using execute::Clock;
using Seconds = std::chrono::duration<double>;

double milliseconds(Clock::duration time) { return 1e3 * Seconds(time).count(); }

/// Submits the same tensors, or the user's images in turn, again and again.
class Load {
 public:
  Load(SessionPointer session, const std::vector<std::string>& paths)
      : session_(std::move(session)) {
    if (!paths.empty()) images_ = data::list_images(paths.front());
    for (std::vector<float>& tensor : quantize::noise_samples(session_->graph()).read(0)) {
      tensors_.emplace_back(SharedArray<float>(std::move(tensor)));
    }
  }

  void submit(std::int64_t samples) {
    std::vector<execute::Request> requests(samples);
    for (execute::Request& request : requests) {
      request = new_request();
      request.inputs = tensors_;
      if (images_.empty()) continue;
      request.inputs.front() = execute::ImageSource{images_[next_image_++ % images_.size()],
                                                    &session_->picture_input(0)};
    }
    for (auto& claim : api::submit(session_, std::move(requests), execute::WhenFull::wait)) {
      futures_.push_back(api::future_of(std::move(claim), std::make_shared<bool>()));
    }
  }

  void wait_until_only(std::size_t left) {
    for (; futures_.size() > left; futures_.pop_front()) futures_.front().get();
  }

 private:
  /// A classifier's work includes finding its best classes, and a detector's its boxes.
  [[nodiscard]] execute::Request new_request() const {
    if (const auto& boxes = session_->boxes) {
      return api::box_request(*session_, boxes->select({}), std::make_shared<Detections>());
    }
    return {.deliver = [model = session_.get()](std::int64_t /*sample*/, execute::Outputs outputs) {
      if (model->scores) static_cast<void>(model->scores->best(outputs.front(), 5));
    }};
  }

  SessionPointer session_;
  std::vector<execute::Source> tensors_;
  std::vector<std::filesystem::path> images_;
  std::size_t next_image_ = 0;
  std::deque<Future<bool>> futures_;
};

struct Measurement {
  std::vector<double> latencies;  // In milliseconds, ascending.
  std::int64_t images = 0;
  Clock::duration time{};
  execute::Totals totals;

  [[nodiscard]] double latency(double quantile) const {
    const double rank = std::ceil(quantile * static_cast<double>(latencies.size()));
    return latencies[static_cast<std::size_t>(rank) - 1];
  }

  [[nodiscard]] double per_image(double amount) const {
    return amount / static_cast<double>(images);
  }
};

/// The simulator is slow, and its cycles are the same each time.
Measurement measure_one_batch(Load& load, execute::Executor& executor) {
  const Clock::time_point start = Clock::now();
  load.submit(executor.concurrency().batch);
  load.wait_until_only(0);
  const Clock::duration time = Clock::now() - start;
  return {
      {milliseconds(time)}, executor.concurrency().batch, time, executor.timeline().take_totals()};
}

/// A third of the time goes to one request at a time, and the rest to a full queue.
Measurement measure(Load& load, detail::Session& session, Seconds budget) {
  const execute::Concurrency concurrency = session.executor.concurrency();
  const auto time_of = [&](std::int64_t samples) {
    const Clock::time_point start = Clock::now();
    load.submit(samples);
    load.wait_until_only(0);
    return Clock::now() - start;
  };
  const auto show = [&](std::string_view task, Seconds spent, Seconds allowed) {
    show_progress(task, static_cast<std::uint64_t>(1000 * std::min(spent / allowed, 1.0)), 1000);
  };

  Measurement result;
  time_of(1);
  for (Seconds spent{}; spent < budget / 3; show("measuring latency", spent, budget / 3)) {
    const Clock::duration time = time_of(1);
    result.latencies.push_back(milliseconds(time));
    spent += time;
  }
  std::ranges::sort(result.latencies);

  // In rounds of a batch for each worker, so that all are busy to the end.
  const std::int64_t round = concurrency.batch * concurrency.workers;
  time_of(round);
  session.executor.timeline().take_totals();
  const Clock::time_point start = Clock::now();
  do {
    load.submit(round);
    result.images += round;
    load.wait_until_only(samples_in_flight(session));
    show("measuring throughput", Clock::now() - start, budget * 2 / 3);
  } while (Clock::now() - start < budget * 2 / 3);
  load.wait_until_only(0);
  result.time = Clock::now() - start;
  result.totals = session.executor.timeline().take_totals();
  return result;
}

/// The stage with the most time for each thread or unit that can do it.
std::string_view bottleneck(const detail::Session& session, const execute::Totals& totals) {
  auto times = totals.time;
  if (session.device == "xrt" || session.device == "opencl") {
    auto& compute = times[static_cast<std::size_t>(execute::Activity::compute)];
    const auto on_card =
        std::exchange(compute, {}) / session.executor.setup().device.value().units().size();
    const auto on_host = std::reduce(times.begin(), times.end());
    if (on_card > on_host / session.executor.setup().pool->threads()) return "compute";
  }
  return execute::kActivityNames[std::ranges::max_element(times) - times.begin()];
}

void add_stages(const detail::Session& session, const Measurement& measured, Report& report) {
  Fields stages;
  Table table{{"stage", "ms_an_image"}};
  for (std::size_t i = 0; i < execute::kActivityNames.size(); ++i) {
    const double time = measured.per_image(milliseconds(measured.totals.time[i]));
    stages.emplace_back(execute::kActivityNames[i], time);
    if (time > 0) table.rows.push_back({execute::kActivityNames[i], Datum::fixed(time, 3)});
  }
  Fields jobs(measured.totals.jobs.begin(), measured.totals.jobs.end());
  const std::string_view slowest = bottleneck(session, measured.totals);
  report.fields.insert(report.fields.end(), {{"stage_ms", Datum::object(stages)},
                                             {"bottleneck", slowest},
                                             {"jobs_by_unit", Datum::object(jobs)}});
  report.summary += fmt::format("\n{}The bottleneck is {}.\n", table.text(), slowest);
}

void add_cycles(const detail::Session& session, const Measurement& measured, Report& report) {
  const isa::Status& counters = measured.totals.counters;
  const std::int64_t peak = overlay::macs_per_cycle(session.executor.plan().shape);
  const auto per_image = [&](std::int64_t cycles) {
    return measured.per_image(static_cast<double>(cycles));
  };
  const double cycles = per_image(counters.cycles);
  const double useful =
      static_cast<double>(place::device_macs(session.graph())) / static_cast<double>(peak);
  const std::int64_t counted =
      counters.busy_cycles + counters.weight_cycles + counters.transfer_cycles;

  Fields parts;
  Table table{{"cycles_go_to", "an_image", "share", ""}};
  const auto add = [&](const char* key, const char* name, double part) {
    parts.emplace_back(key, std::llround(part));
    table.rows.push_back({name, std::llround(part), Datum::fraction(part / cycles),
                          std::string(std::lround(std::clamp(part / cycles, 0.0, 1.0) * 40), '#')});
  };
  add("useful", "useful products", useful);
  add("padding_and_pooling", "idle lanes, pooling", per_image(counters.busy_cycles) - useful);
  add("weights", "waiting for weights", per_image(counters.weight_cycles));
  add("transfers", "waiting for transfers", per_image(counters.transfer_cycles));
  add("other", "starting and draining", per_image(counters.cycles - counted));

  report.fields.insert(report.fields.end(), {{"cycles_per_image", std::llround(cycles)},
                                             {"macs_per_cycle", peak},
                                             {"utilisation", useful / cycles},
                                             {"cycles", Datum::object(parts)}});
  report.summary += fmt::format("\n{}{:.0f} cycles an image on {} MACs: {:.1f}% utilisation\n",
                                table.text(), cycles, peak, 100 * useful / cycles);
}

}  // namespace

Exit bench_command(const Arguments& arguments) {
  Arguments timed = arguments;
  timed.extras.timing_only = true;
  const SessionPointer session = open_session(timed);
  const bool simulated = session->device == "rtl";
  Load load(session, arguments.paths);
  const Measurement measured = simulated ? measure_one_batch(load, session->executor)
                                         : measure(load, *session, Seconds(arguments.seconds));
  write_trace(arguments, *session);

  const double rate = static_cast<double>(measured.images) / Seconds(measured.time).count();
  const int threads = session->executor.setup().pool->threads();
  const std::int64_t batch = session->executor.concurrency().batch;
  const double p50 = measured.latency(0.5);
  const double p99 = measured.latency(0.99);
  Report report{{{"images_per_second", rate},
                 {"latency_ms", Datum::object({{"p50", p50}, {"p99", p99}})},
                 {"device", session->device},
                 {"threads", threads},
                 {"batch", batch},
                 {"images", measured.images}}};
  if (arguments.format == Format::csv) {
    report.fields.insert(report.fields.end(), {{"latency_p50_ms", p50}, {"latency_p99_ms", p99}});
  }
  report.summary = fmt::format(
      "{:.4g} images/s on {}, with --threads {} and --batch {}{}\n"
      "Latency of a lone request: {:.2f} ms at the median, {:.2f} ms at the 99th percentile\n",
      rate, session->device, threads, batch, simulated ? " (the simulator's speed)" : "", p50, p99);
  add_stages(*session, measured, report);
  if (measured.totals.counters.cycles > 0) add_cycles(*session, measured, report);
  report.print(arguments.format);
  return Exit::done;
}

}  // namespace ferry::cli
