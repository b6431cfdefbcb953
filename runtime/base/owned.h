#pragma once

#include <functional>
#include <memory>
#include <new>

// Owners for what a C library allocates. A null object is taken for a lack of memory.

namespace ferry::inline base {

template <class T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

template <class T>
Owned<T> own(T* object, void (*free)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, free};
}

/// FFmpeg's functions take the pointer's address, to clear it.
template <class T>
Owned<T> own(T* object, void (*free)(T**)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, [free](T* owned) { free(&owned); }};
}

}  // namespace ferry::inline base
