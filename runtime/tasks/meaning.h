#pragma once

#include <cstdint>
#include <variant>

#include "graph/network.h"
#include "tasks/classify.h"
#include "tasks/embed.h"
#include "tasks/segment.h"
#include "tasks/values.h"

// A model gives floats, and a task says what they mean. Each task has one file here, with its
// decoding, its metric and its measure of agreement with float. This file only chooses among them.

namespace ferry::tasks {

struct Meaning {
  std::variant<Scores, ClassMap, Embedding, Values> reading;
  /// Only the output's shape suggests classes: neither a task, labels nor the last layer says so.
  bool presumed = false;
};

Meaning meaning_of(const Network& network, ValueId output);

/// How many labels would fit the output, or 0 if it cannot hold classes.
std::int64_t class_count(const Network& network, ValueId output);

/// The first output that the labels fit, or else the first of all.
std::size_t main_output(const Network& network);

/// Throws invalid_argument if the network's task needs a kind of output that it lacks.
void check_task(const Network& network);

}  // namespace ferry::tasks
