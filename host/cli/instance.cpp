#include "cli/instance.h"

#include <algorithm>
#include <chrono>

#include "device/cards.h"
#include "graph/picture_layout.h"

namespace ferry::cli {
namespace {

std::span<const device::Unit> units_of(const detail::Session& session) {
  const auto& device = session.executor.setup().device;
  return device ? device->units() : std::span<const device::Unit>();
}

bool has_working_unit(const detail::Session& session) {
  const auto units = units_of(session);
  return units.empty() || std::ranges::any_of(units, [](auto& it) { return !it.trouble(); });
}

std::map<std::string, server::Layout> picture_layouts(const Graph& graph) {
  std::map<std::string, server::Layout> layouts;
  for (const ValueId input : graph.inputs) {
    const std::optional<PictureLayout> layout = picture_layout(graph, input);
    if (!layout || graph.shape(input).size() != 4) continue;
    layouts[graph.values[input].name] =
        layout->channels_last ? server::Layout::channels_last : server::Layout::channels_first;
  }
  return layouts;
}

server::Usage take_usage(detail::Session& session) {
  const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
  execute::Totals totals = session.executor.timeline().take_totals();
  server::Usage usage;
  for (std::size_t i = 0; i < totals.time.size(); ++i) {
    usage.seconds.emplace(execute::kActivityNames[i], seconds(totals.time[i]));
  }
  for (const device::Unit& unit : units_of(session)) {
    usage.units[unit.name()] = {.jobs = totals.jobs[unit.name()],
                                .seconds = seconds(totals.busy[unit.name()])};
  }
  return usage;
}

void add_cards(const device::Device& device, server::Hardware& hardware) {
  const std::vector<device::BankUse> banks = device.banks();
  for (const device::CardInfo& info : device::find_cards()) {
    const std::string name = fmt::format("{}:{}", device.kind(), info.number);
    if (hardware.cards.contains(name)) continue;
    server::Hardware::Card card;
    for (const device::BankUse& bank : banks) {
      if (!bank.name.starts_with(name + '/')) continue;
      card.memory += bank.capacity;
      card.memory_used += bank.used;
    }
    if (card.memory == 0) continue;  // The server does not use this one.
    const device::Sensors sensors = device::read_sensors(info);
    card.celsius = sensors.celsius;
    card.watts = sensors.watts;
    hardware.cards[name] = card;
  }
}

void add_hardware(const detail::Session& session, server::Hardware& hardware) {
  // In emulation each model has units of its own, under the same names.
  for (const device::Unit& unit : units_of(session)) {
    hardware.units.try_emplace(unit.name(), true).first->second &= !unit.trouble();
  }
  if (session.device == "xrt" || session.device == "opencl") {
    add_cards(session.executor.setup().device.value(), hardware);
  }
}

}  // namespace

server::Instance instance_of(const SessionPointer& session) {
  return {.model = api::model_of(session),
          .layouts = picture_layouts(session->graph()),
          .takes_batches = session->graph().batch_obstacle.empty(),
          .is_ready = [session] { return has_working_unit(*session); },
          .take_usage = [session] { return take_usage(*session); },
          .add_hardware = [session](server::Hardware& all) { add_hardware(*session, all); }};
}

}  // namespace ferry::cli
