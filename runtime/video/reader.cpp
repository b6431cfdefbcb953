#include "video/reader.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/process.h"
#include "video/decoder.h"

namespace ferry::video {
namespace {

constexpr std::size_t kFramesAhead = 4;

std::unique_ptr<Decoder> open_decoder(const Source& source, bool network, std::stop_token stop) {
  return with_context(source.name(), [&] {
    if (source.kind == Source::Kind::url && !network) {
      fail(ErrorCode::invalid_argument, "is a stream, and Ferry is offline");
    }
    return std::make_unique<Decoder>(source, std::move(stop));
  });
}

}  // namespace

Reader::Reader(const Source& source, bool network)
    : name_(source.name()),
      decoder_(open_decoder(source, network, stop_.get_token())),
      thread_(start_thread([this] { decode_all(); })) {}

Reader::~Reader() {
  {
    const std::scoped_lock lock(mutex_);
    stop_.request_stop();
  }
  changed_.notify_all();
  thread_.join();
}

const Properties& Reader::properties() const { return decoder_->properties(); }

bool Reader::ready(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [&] { return ended_ || !waiting_.empty(); });
}

std::optional<Still> Reader::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return ended_ || !waiting_.empty(); });
  if (waiting_.empty()) return std::nullopt;
  Still still = std::move(waiting_.front());
  waiting_.pop_front();
  changed_.notify_all();
  return still;
}

std::optional<Error> Reader::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

std::int64_t Reader::dropped() const {
  const std::scoped_lock lock(mutex_);
  return dropped_;
}

void Reader::decode_all() {
  const auto decode = [&] {
    while (std::optional<Still> still = decoder_->next()) offer(*std::move(still));
  };
  std::optional<Error> failure;
  try {
    with_context(name_, [&] { translate_errors(decode); });
  } catch (const Error& error) {
    failure = error;
  }
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  ended_ = true;
  changed_.notify_all();
}

void Reader::offer(Still still) {
  using Clock = std::chrono::steady_clock;
  const bool live = properties().live;
  std::unique_lock lock(mutex_);
  const auto has_room = [&] {
    return stop_.stop_requested() || waiting_.size() < (live ? 1 : kFramesAhead);
  };
  if (live) {
    // Networks deliver in bursts, so a frame that is early may wait for its own time before it
    // replaces another. That time runs a little fast, so that a delay never lasts or grows.
    constexpr double kCatchingUp = 0.9;
    const double step =
        std::clamp(still.seconds - std::exchange(seconds_, still.seconds), 0.0, 1.0);
    due_ = std::max(Clock::now(), due_ + std::chrono::duration_cast<Clock::duration>(
                                             std::chrono::duration<double>(kCatchingUp * step)));
    if (!changed_.wait_until(lock, due_, has_room)) {
      waiting_.pop_front();
      ++dropped_;
    }
  } else {
    changed_.wait(lock, has_room);
  }
  waiting_.push_back(std::move(still));
  changed_.notify_all();
}

}  // namespace ferry::video
