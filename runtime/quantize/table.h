#pragma once

#include <filesystem>
#include <string>

#include "quantize/calibration.h"

// Calibration tables: a Calibration as a file. docs/quantisation.md gives the format.

namespace ferry::quantize {

struct CalibrationTable {
  std::string weights_sha256;  // Of the file that the graph was imported from, in hexadecimal.
  Calibration calibration;
};

/// Whether the file starts as a table of any version does.
bool is_calibration_table(const std::filesystem::path& path);

/// The edition in which to import the graph that the table is for. It reads only the start.
Edition read_table_edition(const std::filesystem::path& path);

CalibrationTable read_calibration_table(const std::filesystem::path& path);
void write_calibration_table(const std::filesystem::path& path, const CalibrationTable& table);

}  // namespace ferry::quantize
