#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "server/instance.h"
#include "server/metrics.h"

// The models that a server has, by name. A request holds on to one instance from its start to its
// answer. To replace a model, the repository opens the new instance, sends new requests to it,
// waits for the old one's requests, and closes that. Changes take turns, so at most one model is
// ever open twice.

namespace ferry::server {

/// Any thread may call it, but not while it holds an Entry.
class Repository {
 public:
  /// What to open, by name.
  using Sources = std::map<std::string, std::string>;
  using Open = std::function<Instance(const std::string& source)>;

  /// One name, as it stood when it was looked up.
  struct Entry {
    std::string name;
    std::string trouble;  // Why it is not loaded, or why it is not the latest.
    std::shared_ptr<Metrics> metrics;
    const Instance* instance = nullptr;  // If it is loaded. It stays open as long as the entry.
    std::shared_lock<std::shared_mutex> hold;

    [[nodiscard]] bool is_ready() const { return instance != nullptr && instance->is_ready(); }
  };

  /// Loads the `named` models, and throws if one fails. Then loads those of `folder`, which may be
  /// empty for none, and only logs their failures.
  Repository(Sources named, std::filesystem::path folder, Open open);

  /// An entry with no instance and no metrics if the name is unknown.
  [[nodiscard]] Entry find(const std::string& name) const;
  /// Each name that a load has been tried for.
  [[nodiscard]] std::vector<Entry> entries() const;
  /// What could be loaded now. Names are looked up here, and never made into paths.
  [[nodiscard]] Sources sources() const;

  /// Loads or replaces a model. If it throws, what was serving still is.
  void load(const std::string& name);
  /// Returns once its requests have been answered. Only load() brings it back.
  void unload(const std::string& name);
  /// Loads each source again, and drops the models whose files have gone. It logs what fails.
  void reload();

 private:
  struct Version {
    explicit Version(Instance opened) : instance(std::move(opened)) {}

    const Instance instance;
    std::shared_mutex users;
  };

  struct Slot {
    std::unique_ptr<Version> version;
    std::string trouble;
    std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();  // They outlast each version.
  };

  static Entry entry_of(const std::string& name, const Slot& slot);
  /// These three need `changing_`.
  void open(const std::string& name, const std::string& source);
  bool try_to_open(const std::string& name, const std::string& source);
  void replace(const std::string& name, std::unique_ptr<Version> version, std::string trouble);

  const Sources named_;
  const std::filesystem::path folder_;
  const Open open_;

  std::mutex changing_;  // Held through each load and unload, which requests never wait for.
  mutable std::mutex mutex_;
  std::map<std::string, Slot> slots_;  // Changed under both, and read under either.
};

}  // namespace ferry::server
