// Compiled by compile_fail.cmake, which expects an error on each marked line and on no other.

#include "device/device.h"

using namespace ferry::device;

void misuse(const Unit& unit, const Program& program, HostBuffer host, DeviceBuffer sent, Job job,
            const HostBuffer& shared, Clock::duration timeout) {
  // One owner.
  HostBuffer second_host = host;    // must not compile
  DeviceBuffer second_sent = sent;  // must not compile
  Job second_job = job;             // must not compile
  host = shared;                    // must not compile

  // Only the host's side has bytes, and not a temporary's, which would dangle.
  (void)sent.bytes();                          // must not compile
  (void)unit.allocate_input(program).bytes();  // must not compile
  shared.bytes()[0] = 1;                       // must not compile

  // Crossing gives the buffer up, and goes one way.
  (void)host.to_device();                    // must not compile
  (void)sent.to_host();                      // must not compile
  (void)sent.recycle();                      // must not compile
  (void)std::move(host).to_host();           // must not compile
  (void)std::move(sent).to_device();         // must not compile
  DeviceBuffer unsent = std::move(host);     // must not compile
  HostBuffer undelivered = std::move(sent);  // must not compile

  // A job takes a buffer that is on the card, keeps it, has a deadline, and ends once.
  (void)unit.submit(program, std::move(host), timeout);  // must not compile
  (void)unit.submit(program, sent, timeout);             // must not compile
  (void)unit.submit(program, std::move(sent));           // must not compile
  (void)job.wait();                                      // must not compile

  // Sizes come from the program, and programs from the verifier.
  (void)unit.allocate_input(2048);                                     // must not compile
  (void)unit.submit(ferry::isa::Program{}, std::move(sent), timeout);  // must not compile

  host = unit.allocate_input(program);
  host.bytes()[0] = shared.bytes()[0];
  job = unit.submit(program, std::move(host).to_device(), timeout);
  Finished done = std::move(job).wait();
  host = std::move(done.output).to_host();
  host = std::move(done.input).recycle();
}
