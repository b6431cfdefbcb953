#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ferry/detector.h"
#include "ferry/options.h"
#include "load/extras.h"
#include "server/http.h"

namespace ferry::cli {

enum class Format { text, json, csv };

enum class Exit { done = 0, failed = 1, wrong_usage = 2 };

/// A command line, checked as far as it can be without opening anything.
struct Arguments {
  Exit (*command)(const Arguments&) = nullptr;
  Format format = Format::text;

  std::string model = "resnet50";
  Options options;
  load::Extras extras;
  std::string trace;
  std::string report;

  std::vector<std::string> paths;
  int top = 5;
  DetectOptions detect;
  std::string draw;

  std::vector<std::string> inputs;  // Each is FILE or NAME=FILE.
  std::vector<std::string> outputs;

  std::string output;
  std::string save_calibration;

  std::string truth;
  std::string masks;
  std::int64_t label_offset = 0;
  std::optional<std::int64_t> ignore;

  std::string against = "cpu";
  int samples = 8;
  double seconds = 3;
  bool disassemble = false;
  int mhz = 0;  // The overlay's own.
  bool clear = false;

  server::HttpServer::Settings server;
  std::string repository;
  bool allow_loading = false;
  std::vector<std::string> origins;
};

/// Throws invalid_argument for wrong usage. For --help and --version, it prints and gives nothing.
std::optional<Arguments> parse(int argc, const char* const* argv);

}  // namespace ferry::cli
