#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/truth_rows.h"

// Which row of a ground-truth file is about which image. Images are paths within their folder.

namespace ferry::data {

/// For each row, its class; none if it is ignored.
using RowClasses = std::vector<std::optional<std::int64_t>>;

/// For each image, its row.
using Pairing = std::vector<std::optional<std::size_t>>;

/// Where the row is, for a message.
std::string place_of(const TruthRow& row);

ImageNames names_of(const std::vector<std::string>& images);

/// For rows that name their files. Throws if two rows give one image different classes, or if one
/// row fits two images equally well.
Pairing pair_by_name(const std::vector<std::string>& images, const std::vector<TruthRow>& rows,
                     const RowClasses& classes);

/// For a list of classes alone. It notes the order that it assumed.
Pairing pair_by_position(const std::vector<std::string>& images, const std::vector<TruthRow>& rows,
                         std::vector<std::string>& notes);

}  // namespace ferry::data
