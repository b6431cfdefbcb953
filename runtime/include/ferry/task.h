#pragma once

namespace ferry {

/// What a model's outputs mean. It decides how they become answers, and how they are judged against
/// float. Later releases may add tasks at the end.
enum class Task {
  automatic,   ///< What the model's file says, or else what its last layer shows.
  classify,    ///< A score for each class, of which one is right.
  multilabel,  ///< A score for each class, of which any number are right.
  segment,     ///< A class for each pixel.
  embed,       ///< Features, of which the direction matters.
  detect,      ///< Boxes and their scores.
  values,      ///< Plain numbers, such as a measurement or a picture.
};

}  // namespace ferry
