#pragma once

#include <cstdint>
#include <string>

// Ferry's private OpenBLAS. It starts no threads, and any thread may call it.

namespace ferry::cpu {

/// The OpenBLAS kernel in use, such as "Haswell". OPENBLAS_CORETYPE overrides the choice.
std::string blas_kernel();

/// A row-major matrix whose rows start `pitch` elements apart.
template <class T>
struct Matrix {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = columns;
};

/// sum += a b
void add_product(Matrix<const float> a, Matrix<const float> b, Matrix<float> sum);

/// sum += a transpose(b)
void add_product_transposed(Matrix<const float> a, Matrix<const float> b, Matrix<float> sum);

}  // namespace ferry::cpu
