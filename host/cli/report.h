#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/arguments.h"

// Results as data, so that each is spelled for people, JSON and CSV in one place.

namespace ferry::cli {

struct Datum;
using Fields = std::vector<std::pair<std::string, Datum>>;

/// A string, a number, a list or an object, in each of its spellings. By default it is absent.
struct Datum {
  Datum() = default;
  Datum(std::string_view string);
  Datum(const std::string& string) : Datum(std::string_view(string)) {}
  Datum(const char* string) : Datum(std::string_view(string)) {}
  Datum(bool flag);
  Datum(double number);
  template <std::integral Integer>
  Datum(Integer number) : Datum(numeral(std::to_string(number))) {}

  /// Shown to people as a percentage.
  static Datum fraction(double number);
  /// Shown to people in KiB, MiB and so on.
  static Datum bytes(std::uint64_t count);
  /// Shown to people with this many decimals.
  static Datum fixed(double number, int decimals);
  static Datum shape(const std::vector<std::int64_t>& dimensions);
  // These have only JSON. An object leaves out what is absent.
  static Datum list(const std::vector<Datum>& items);
  static Datum list_of(const auto& values) {
    return list(std::vector<Datum>(values.begin(), values.end()));
  }
  static Datum object(const Fields& fields);

  std::string text;
  std::shared_ptr<const nlohmann::ordered_json> json;
  std::string csv;
  bool is_number = false;

 private:
  static Datum numeral(const std::string& digits);
};

struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Datum>> rows = {};

  /// A list of objects, with the columns for keys.
  [[nodiscard]] Datum json() const;
  [[nodiscard]] std::string csv() const;
  /// Aligned, and without the columns that are empty.
  [[nodiscard]] std::string text() const;
};

/// Such as "1 layer" or "53 layers".
std::string counted(std::uint64_t count, std::string_view noun);

/// How many classes people are shown, and the line that says which.
inline constexpr std::size_t kScreenful = 20;
std::string worst_classes_note(std::size_t classes);

std::string csv_line(const std::vector<Datum>& row);

/// One object on one line, in ASCII, so that no name can control a terminal.
std::string json_line(const Fields& fields);

/// The results of a command that reports once.
struct Report {
  Fields fields = {};
  std::string table_key = {};
  Table table = {};
  std::string summary = {};  // For people, in place of the fields.

  /// The fields, and the table as one more.
  [[nodiscard]] Fields all_fields() const;

  /// JSON is one object with all the fields. Text is the table, then the summary. CSV is the table,
  /// or if there is none, those fields that are not lists or objects.
  void print(Format format) const;
};

}  // namespace ferry::cli
