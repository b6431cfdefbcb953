#include "device/jobs.h"

#include <algorithm>
#include <random>
#include <thread>

namespace ferry::test {

device::Device open_device(const std::string& spec, const std::string& overlay) {
  return device::Device::open({spec, overlay, std::make_shared<ThreadPool>(2)});
}

Loaded::Loaded(const device::Device& device, std::uint32_t seed)
    : job(random_job(device.shape(), seed)),
      program(device.load(job.program, device.seal(job.constants))) {}

device::Job Loaded::submit(const device::Unit& unit, device::Clock::duration timeout) const {
  return unit.submit(program, upload(unit, program, job.input), timeout);
}

bool Loaded::runs_on(const device::Unit& unit) const {
  return output_of(submit(unit)) == job.expected_output;
}

isa::Program copy_program(const isa::EngineShape& shape, std::int64_t words) {
  using isa::Opcode;
  using isa::Region;
  const auto transfer = [&](Opcode opcode, isa::Waits after, Region region) {
    return isa::Transfer{opcode, after, region, 0, 0, words, {1, 0}, {1, 0}, {1, 0}};
  };
  const std::int64_t bytes = words * shape.lanes;
  return {{transfer(Opcode::load, {0, 0, 0}, Region::input),
           transfer(Opcode::store, {1, 0, 0}, Region::scratch),
           transfer(Opcode::load, {1, 0, 1}, Region::scratch),
           transfer(Opcode::store, {2, 0, 1}, Region::output)},
          {0, bytes, bytes, bytes}};
}

device::DeviceBuffer upload(const device::Unit& unit, const device::Program& program,
                            const Bytes& bytes) {
  device::HostBuffer buffer = unit.allocate_input(program);
  std::copy(bytes.begin(), bytes.end(), buffer.bytes().begin());
  return std::move(buffer).to_device();
}

Bytes download(device::DeviceBuffer buffer) {
  const device::HostBuffer host = std::move(buffer).to_host();
  return {host.bytes().begin(), host.bytes().end()};
}

Bytes output_of(device::Job job) { return download(std::move(job).wait().output); }

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = device::Clock::now() + kPatience;
  while (!holds()) {
    if (device::Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

Bytes noise(std::int64_t count, std::uint32_t seed) {
  std::mt19937 random(seed);
  Bytes bytes(count);
  std::generate(bytes.begin(), bytes.end(), [&] { return random() >> 8; });
  return bytes;
}

}  // namespace ferry::test
