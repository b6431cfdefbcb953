#include "cpu/blas.h"

#include <cblas.h>
#include <pthread.h>
#include <sys/mman.h>

#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"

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
  static constexpr int kEntries = 50;

  std::mutex mutex;
  std::condition_variable freed;
  int lent = 0;
};

BufferTable& buffer_table() {
  static BufferTable table;
  // A forked child may open a model of its own. It has none of the threads that held the lock or
  // a buffer, or that waited for one.
  [[maybe_unused]] static const int registered = ::pthread_atfork(
      [] { table.mutex.lock(); }, [] { table.mutex.unlock(); }, [] { std::construct_at(&table); });
  return table;
}

/// What the system refused to OpenBLAS.
struct NoRoom {
  std::size_t bytes = 0;
};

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

// OpenBLAS would ask again for ever, so a refusal is thrown through it. It holds no lock just then.
extern "C" void* ferry_hook_mmap(void* address, std::size_t bytes, int protection, int flags,
                                 int file, off_t offset) {
  void* const pages = ::mmap(address, bytes, protection, flags, file, offset);
  if (pages == MAP_FAILED) throw NoRoom{bytes};
  return pages;
}

extern "C" void* ferry_hook_blas_memory_alloc(int position) {
  BufferTable& table = buffer_table();
  std::unique_lock lock(table.mutex);
  for (;; table.freed.wait(lock)) {
    if (table.lent == BufferTable::kEntries) continue;
    try {
      void* const buffer = ferry_blas_memory_alloc(position);
      ++table.lent;
      return buffer;
    } catch (const NoRoom& refused) {
      ferry_blas_memory_free(nullptr);  // Gives back the entry that was left with no buffer.
      if (table.lent > 0) continue;     // Threads can take turns with the buffers that there are.
      ferry::fail(ferry::ErrorCode::limit_exceeded,
                  "out of memory: OpenBLAS needs {} of address space\nraise `ulimit -v`",
                  ferry::format_bytes(refused.bytes));
    }
  }
}

extern "C" void ferry_hook_blas_memory_free(void* buffer) {
  BufferTable& table = buffer_table();
  const std::lock_guard lock(table.mutex);
  ferry_blas_memory_free(buffer);
  --table.lent;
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
