#include <array>
#include <climits>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/running.h"
#include "cli/values.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

std::string spell(Format format, const std::string& file, const std::string& device,
                  const Predictions& top) {
  std::string text = format == Format::text ? printable(file) + '\n' : "";
  std::vector<Datum> objects;
  for (std::size_t rank = 0; rank < top.size(); ++rank) {
    const auto& [index, label, score] = top[rank];
    if (format == Format::text) {
      text += fmt::format("  {:5.1f}%  {}\n", 100 * score, printable(label));
    } else if (format == Format::csv) {
      text += csv_line({file, rank + 1, index, label, score, {}});
    } else {
      objects.push_back(Datum::object({{"index", index}, {"label", label}, {"score", score}}));
    }
  }
  if (format != Format::json) return text;
  return json_line({{"file", file}, {"device", device}, {"top", Datum::list(objects)}});
}

void report_failure(Format format, const fs::path& path, const Error& error) {
  if (format == Format::text) return tell_failure(path, error);
  std::string message = error.what();
  for (std::size_t at = 0; (at = message.find('\n')) != std::string::npos;)
    message.replace(at, 1, "; ");
  if (format == Format::csv) return write(csv_line({path.string(), {}, {}, {}, {}, message}));
  write(json_line({{"file", path.string()}, {"error", message}}));
}

void push_tree(ClassifierStream& stream, const fs::path& root) {
  bool empty = true;
  data::FolderWalk walk(root);
  while (auto found = walk.next()) {
    stream.push(*std::move(found));
    empty = false;
  }
  if (empty) {
    stream.push({root, Error(ErrorCode::not_found, root.string() + ": there is no image in it")});
  }
}

void push_standard_input(ClassifierStream& stream) {
  std::ios::sync_with_stdio(false);  // Or in_avail() is always 0.
  std::array<char, PATH_MAX + 2> buffer{};
  while (true) {
    // Whoever feeds the pipe may be waiting for the answers so far.
    if (std::cin.rdbuf()->in_avail() <= 0) stream.drain();
    if (!std::cin.getline(buffer.data(), buffer.size()) && std::cin.eof()) return;

    std::string_view line = buffer.data();
    if (std::cin.fail() || std::cin.gcount() > std::ssize(line) + 1) {
      stream.drain();
      fail(ErrorCode::invalid_data, "standard input must hold paths, one on each line, in UTF-8");
    }
    line = without_byte_order_mark(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    // Spaces round a path are dropped, unless a file really has them.
    if (std::error_code missing; !fs::exists(line, missing)) line = trimmed(line, " \t");
    if (!line.empty()) push_tree(stream, line);
  }
}

}  // namespace

Exit classify_command(const Arguments& arguments) {
  const SessionPointer session = open_session(arguments);
  std::uint64_t inputs = 0;
  std::uint64_t failures = 0;
  const auto report = [&](const fs::path& path, const ClassifierStream::Outcome& outcome) {
    if (const auto* top = std::get_if<Predictions>(&outcome)) {
      write(spell(arguments.format, path.string(), session->device, *top));
    } else {
      report_failure(arguments.format, path, std::get<Error>(outcome));
      ++failures;
    }
    show_progress("classified", ++inputs, 0);
  };
  auto stream = with_context(arguments.model,
                             [&] { return ClassifierStream(session, arguments.top, report); });

  if (arguments.format == Format::csv) write("file,rank,index,label,score,error\n");
  for (const std::string& path : arguments.paths) {
    path == "-" ? push_standard_input(stream) : push_tree(stream, path);
  }
  stream.drain();
  write_trace(arguments, *session);

  if (failures > 0 && arguments.format != Format::text) {
    tell(fmt::format("{} of {} inputs failed", failures, inputs));
  }
  return failures > 0 ? Exit::failed : Exit::done;
}

}  // namespace ferry::cli
