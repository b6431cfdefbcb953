#include <malloc.h>
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <csignal>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/instance.h"
#include "cli/report.h"
#include "cli/running.h"
#include "server/log.h"
#include "server/service.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

/// Posted by each signal, once it has set its flag.
sem_t signalled;
std::atomic<bool> stop_wanted = false;
std::atomic<bool> reload_wanted = false;

void catch_reload_signal() {
  ::sem_init(&signalled, 0, 0);
  std::signal(SIGHUP, [](int /*signal*/) {
    reload_wanted = true;
    ::sem_post(&signalled);
  });
}

/// The first signal asks to stop, and a second ends the process at once.
void catch_stop_signals() {
  const auto on_signal = [](int /*signal*/) {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    stop_wanted = true;
    ::sem_post(&signalled);
  };
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_signal);
}

/// The name that a model is served under, and where it comes from.
std::pair<std::string, std::string> name_and_source(const std::string& argument) {
  std::error_code error;
  const std::size_t equals = fs::exists(argument, error) ? std::string::npos : argument.find('=');
  const std::string source = argument.substr(equals + 1);
  const fs::path path = source.substr(0, source.find_last_not_of('/') + 1);
  std::string name = equals != std::string::npos        ? argument.substr(0, equals)
                     : fs::is_regular_file(path, error) ? path.stem().string()
                                                        : path.filename().string();
  const auto is_odd = [](unsigned char it) { return !std::isalnum(it) && it != '-' && it != '.'; };
  std::ranges::replace_if(name, is_odd, '_');
  if (name.find_first_not_of('.') == std::string::npos) {
    fail(ErrorCode::invalid_argument, "{}: give it a name, as NAME=MODEL", argument);
  }
  return {name, source};
}

server::Repository::Sources named_sources(const Arguments& arguments) {
  const bool wants_usual = arguments.paths.empty() && arguments.repository.empty();
  server::Repository::Sources sources;
  for (const std::string& it : wants_usual ? std::vector{arguments.model} : arguments.paths) {
    if (const auto [entry, is_new] = sources.insert(name_and_source(it)); !is_new) {
      fail(ErrorCode::invalid_argument, "two models are called {}\nname one, as NAME=MODEL",
           entry->first);
    }
  }
  return sources;
}

void announce(const std::string& url, const server::Repository& repository, Format format) {
  std::vector<Datum> names;
  std::string summary;
  for (const server::Repository::Entry& entry : repository.entries()) {
    if (entry.instance == nullptr) continue;
    names.emplace_back(entry.name);
    summary += fmt::format("Serving {}/v2/models/{}\n", url, printable(entry.name));
  }
  if (names.empty()) summary = "Serving no models yet\n";
  Report report{{{"url", url}, {"models", Datum::list(names)}}};
  report.summary = summary + fmt::format("Open {}/ in a browser to try a photo\n", url);
  report.print(format);
}

}  // namespace

Exit serve_command(const Arguments& arguments) {
  // With a heap for each thread, what replaced models free is stranded, and memory creeps up.
  ::mallopt(M_ARENA_MAX, 1);
  catch_reload_signal();
  server::Repository repository(named_sources(arguments), arguments.repository,
                                [&](const std::string& source) {
                                  Arguments one = arguments;
                                  one.model = source;
                                  one.options.note = tell_once;  // Not again at each load.
                                  return instance_of(open_session(one));
                                });
  server::Service service({.largest_body = arguments.server.largest_body,
                           .allow_loading = arguments.allow_loading,
                           .origins = arguments.origins},
                          repository);

  catch_stop_signals();
  const server::HttpServer http(arguments.server, service);
  announce(http.url(), repository, arguments.format);
  while (!stop_wanted) {
    if (reload_wanted.exchange(false)) {
      repository.reload();
    } else {
      ::sem_wait(&signalled);
    }
  }
  server::log_event("finishing the requests that have begun");
  return Exit::done;
}

}  // namespace ferry::cli
