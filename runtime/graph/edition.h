#pragma once

namespace ferry::inline graph {

/// The rules by which a model is imported, placed and quantised, and its host layers computed.
///
/// What users have stored must keep its results, while Ferry learns to put more on the device. So a
/// .ferry file and a calibration table each record their edition, and a change that would alter
/// their bytes applies only from the edition that no release has written yet:
///
///     if (graph.edition >= Edition::second) ...
enum class Edition {
  first = 1,  // Of all files of format version 1.
  second = 2,
};

inline constexpr Edition kLatestEdition = Edition::second;

}  // namespace ferry::inline graph
