#include "server/repository.h"

#include <malloc.h>

#include "base/fail.h"
#include "base/text.h"
#include "server/log.h"

namespace ferry::server {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnloaded = "unloaded";

/// NAME.ferry, or else NAME.onnx. Programs that copy a file often hide it until it is whole.
Repository::Sources models_in(const fs::path& folder) {
  Repository::Sources found;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const fs::path& file = it->path();
    const std::string name = file.stem();
    if (std::error_code gone; name.starts_with('.') || !it->is_regular_file(gone)) continue;
    if (file.extension() == ".ferry") found[name] = file;
    if (file.extension() == ".onnx") found.try_emplace(name, file);
  }
  if (error) fail(ErrorCode::io, "{}: cannot list: {}", folder.string(), error.message());
  return found;
}

[[noreturn]] void fail_unknown(const std::string& name) {
  fail(ErrorCode::not_found, "there is no model {} in the repository", name);
}

}  // namespace

Repository::Repository(Sources named, fs::path folder, Open open)
    : named_(std::move(named)), folder_(std::move(folder)), open_(std::move(open)) {
  const Sources all = sources();
  for (const auto& [name, source] : named_) this->open(name, source);
  for (const auto& [name, source] : all) {
    if (!named_.contains(name)) try_to_open(name, source);
  }
}

Repository::Entry Repository::entry_of(const std::string& name, const Slot& slot) {
  if (!slot.version) return {name, slot.trouble, slot.metrics};
  return {name, slot.trouble, slot.metrics, &slot.version->instance,
          std::shared_lock(slot.version->users)};
}

Repository::Entry Repository::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto slot = slots_.find(name);
  return slot == slots_.end() ? Entry{name} : entry_of(name, slot->second);
}

std::vector<Repository::Entry> Repository::entries() const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> all;
  all.reserve(slots_.size());
  for (const auto& [name, slot] : slots_) all.push_back(entry_of(name, slot));
  return all;
}

Repository::Sources Repository::sources() const {
  Sources all = named_;
  if (!folder_.empty()) all.merge(models_in(folder_));
  return all;
}

void Repository::load(const std::string& name) {
  const std::lock_guard turn(changing_);
  const Sources all = sources();
  const auto source = all.find(name);
  if (source == all.end()) fail_unknown(name);
  open(name, source->second);
  log_event("loaded " + name);
}

void Repository::unload(const std::string& name) {
  const std::lock_guard turn(changing_);
  if (!slots_.contains(name) && !sources().contains(name)) fail_unknown(name);
  replace(name, nullptr, std::string(kUnloaded));
  log_event("unloaded " + name);
}

void Repository::reload() try {
  const std::lock_guard turn(changing_);
  const Sources all = sources();
  // First, since the others may need the memory.
  for (auto slot = slots_.begin(); slot != slots_.end();) {
    const std::string name = (slot++)->first;
    if (all.contains(name)) continue;
    replace(name, nullptr, "its file has gone");
    log_event(fmt::format("dropped {}, whose file has gone", name));
    const std::lock_guard lock(mutex_);
    slots_.erase(name);
  }
  int tried = 0;
  int loaded = 0;
  for (const auto& [name, source] : all) {
    if (slots_.contains(name) && slots_.at(name).trouble == kUnloaded) continue;
    ++tried;
    if (try_to_open(name, source)) ++loaded;
  }
  log_event(fmt::format("reloaded {} of {} models", loaded, tried));
} catch (const std::exception& error) {
  log_event(fmt::format("cannot reload: {}", error.what()));
}

void Repository::open(const std::string& name, const std::string& source) {
  std::unique_ptr<Version> version;
  try {
    version = translate_errors([&] { return std::make_unique<Version>(open_(source)); });
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_[name];
    slot.trouble = error.what();
    slot.metrics->count_failed_load();
    throw;
  }
  replace(name, std::move(version), "");
}

bool Repository::try_to_open(const std::string& name, const std::string& source) try {
  open(name, source);
  return true;
} catch (const Error& error) {
  log_event(fmt::format("cannot load {}: {}", name, first_line(error.what())));
  return false;
}

void Repository::replace(const std::string& name, std::unique_ptr<Version> version,
                         std::string trouble) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[name];
  slot.version.swap(version);
  slot.trouble = std::move(trouble);
  lock.unlock();
  if (!version) return;

  // Nobody can find it now, so this waits only for the entries that were made before.
  version->users.lock();
  version->users.unlock();
  slot.metrics->add(version->instance.take_usage());
  version.reset();
  ::malloc_trim(0);  // The heap would otherwise keep the model's pages.
}

}  // namespace ferry::server
