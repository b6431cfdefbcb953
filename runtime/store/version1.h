#pragma once

#include "ferry/preprocessing.h"
#include "ferry_model.pb.h"
#include "graph/operators.h"

// Format version 1 numbered the operators, and held their fields by position. Users have such
// files, so these two must never change what they give.

namespace ferry::store {

Operator read_version1_operator(const record::Node& node, const SharedBytes& blobs);
Preprocessing read_version1_preprocessing(const record::Version1Fields& fields);

}  // namespace ferry::store
