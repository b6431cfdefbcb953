#pragma once

#include "base/fail.h"
#include "ferry_model.pb.h"
#include "store/description.h"

namespace ferry::store {

/// The elements in place, once they are known to lie within `blobs`.
template <class T>
SharedArray<T> read_array(const record::Blob& blob, const SharedBytes& blobs) {
  if (blob.offset() > blobs.size() || blob.size() > blobs.size() - blob.offset() ||
      blob.offset() % kBlobAlignment != 0 || blob.size() % sizeof(T) != 0) {
    fail(ErrorCode::invalid_data, "an array of {} bytes at {} is out of place", blob.size(),
         blob.offset());
  }
  if (blob.size() == 0) return {};
  const auto* start = reinterpret_cast<const T*>(blobs.data() + blob.offset());
  return {blobs.owner(), {start, blob.size() / sizeof(T)}};
}

}  // namespace ferry::store
