#include <semaphore.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <map>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/running.h"
#include "server/service.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

sem_t stop_requests;

/// The first signal asks to stop, and a second ends the process at once.
void catch_stop_signals() {
  ::sem_init(&stop_requests, 0, 0);
  const auto on_signal = [](int /*signal*/) {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    ::sem_post(&stop_requests);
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

bool has_working_unit(const detail::Session& session) {
  const auto& device = session.executor.setup().device;
  return !device || std::ranges::any_of(device->units(), [](auto& it) { return !it.trouble(); });
}

}  // namespace

Exit serve_command(const Arguments& arguments) {
  std::map<std::string, std::string> sources;
  for (const std::string& it :
       arguments.paths.empty() ? std::vector{arguments.model} : arguments.paths) {
    if (const auto [entry, is_new] = sources.insert(name_and_source(it)); !is_new) {
      fail(ErrorCode::invalid_argument, "two models are called {}\nname one, as NAME=MODEL",
           entry->first);
    }
  }

  server::Service service(arguments.server.largest_body);
  std::vector<Datum> names;
  for (const auto& [name, source] : sources) {
    Arguments one = arguments;
    one.model = source;
    const SessionPointer session = open_session(one);
    service.add(name, api::model_of(session), [session] { return has_working_unit(*session); });
    names.emplace_back(name);
  }

  catch_stop_signals();
  const server::HttpServer http(arguments.server, service);
  Report report{{{"url", http.url()}, {"models", Datum::list(names)}}};
  for (const Datum& name : names) {
    report.summary += fmt::format("Serving {}/v2/models/{}\n", http.url(), name.text);
  }
  report.print(arguments.format);
  while (::sem_wait(&stop_requests) != 0) continue;
  tell("finishing the requests that have begun");
  return Exit::done;
}

}  // namespace ferry::cli
