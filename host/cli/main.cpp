#include <csignal>

#include "cli/arguments.h"
#include "cli/console.h"
#include "engine/guard.h"

namespace ferry::cli {
namespace {

Exit run(int argc, const char* const* argv) {
  Exit on_error = Exit::wrong_usage;
  try {
    return engine::guard([&] {
      const std::optional<Arguments> arguments = parse(argc, argv);
      on_error = Exit::failed;
      return arguments ? arguments->command(*arguments) : Exit::done;
    });
  } catch (const Error& error) {
    tell(error.what());
    return error.code() == ErrorCode::invalid_argument ? on_error : Exit::failed;
  }
}

}  // namespace
}  // namespace ferry::cli

int main(int argc, char** argv) {
  // These become errors from write(). Ctrl-C keeps its default, which ends the process at once:
  // files are written whole or not at all, so there is nothing to tidy.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const ferry::cli::Exit status = ferry::cli::run(argc, argv);
  ferry::cli::clear_progress();
  return static_cast<int>(status);
}
