#include "cpu/blas.h"

#include <cblas.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <string_view>

// cmake/PrivateOpenBlas.cmake gives the symbols these names.
#pragma GCC visibility push(hidden)
extern "C" {
decltype(cblas_sgemm) ferry_cblas_sgemm;
decltype(cblas_sgemv) ferry_cblas_sgemv;
char* ferry_openblas_get_corename();
void* ferry_blas_memory_alloc(int position);
void ferry_blas_memory_free(void* buffer);
}
#pragma GCC visibility pop

namespace {

// A serial OpenBLAS takes work buffers from a table with no lock, so two threads can be given the
// same one. It also prints, or exits, when the table is full; every build has at least 50 entries.
struct BufferTable {
  std::mutex mutex;
  std::condition_variable freed;
  int spare = 50;
};

BufferTable& buffer_table() {
  static BufferTable table;
  return table;
}

/// OpenBLAS goes by model number, and may fall back to SSE3 on an x86 that is newer than itself.
const char* kernel_by_features() {
#ifdef __x86_64__
  __builtin_cpu_init();  // OpenBLAS asks from a constructor, which may run before libgcc's.
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    return "SkylakeX";
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

// No dimension of a tensor exceeds kMaxElements, and callers keep batches below it too.
blasint narrow(std::int64_t size) { return static_cast<blasint>(size); }

}  // namespace

extern "C" void* ferry_hook_blas_memory_alloc(int position) {
  BufferTable& table = buffer_table();
  std::unique_lock lock(table.mutex);
  table.freed.wait(lock, [&] { return table.spare > 0; });
  --table.spare;
  return ferry_blas_memory_alloc(position);
}

extern "C" void ferry_hook_blas_memory_free(void* buffer) {
  BufferTable& table = buffer_table();
  const std::lock_guard lock(table.mutex);
  ferry_blas_memory_free(buffer);
  ++table.spare;
  table.freed.notify_one();
}

extern "C" const char* ferry_hook_getenv(const char* name) {
  const char* value = std::getenv(name);
  const bool unset = value == nullptr || *value == '\0';
  return unset && std::string_view(name) == "OPENBLAS_CORETYPE" ? kernel_by_features() : value;
}

namespace ferry::cpu {

std::string blas_kernel() { return ferry_openblas_get_corename(); }

void add_product(Matrix<const float> a, Matrix<const float> b, Matrix<float> sum) {
  if (a.rows == 1) {
    ferry_cblas_sgemv(CblasRowMajor, CblasTrans, narrow(b.rows), narrow(b.columns), 1, b.data,
                      narrow(b.pitch), a.data, 1, 1, sum.data, 1);
    return;
  }
  ferry_cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, narrow(a.rows), narrow(b.columns),
                    narrow(a.columns), 1, a.data, narrow(a.pitch), b.data, narrow(b.pitch), 1,
                    sum.data, narrow(sum.pitch));
}

void add_product_transposed(Matrix<const float> a, Matrix<const float> b, Matrix<float> sum) {
  if (a.rows == 1) {
    ferry_cblas_sgemv(CblasRowMajor, CblasNoTrans, narrow(b.rows), narrow(b.columns), 1, b.data,
                      narrow(b.pitch), a.data, 1, 1, sum.data, 1);
    return;
  }
  ferry_cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, narrow(a.rows), narrow(b.rows),
                    narrow(a.columns), 1, a.data, narrow(a.pitch), b.data, narrow(b.pitch), 1,
                    sum.data, narrow(sum.pitch));
}

}  // namespace ferry::cpu
