#pragma once

#include <fmt/core.h>

#include <exception>
#include <string_view>

#include "ferry/error.h"

namespace ferry::inline base {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args);

/// Throws an Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(code, format, fmt::make_format_args(args...));
}

/// Calls `work`, and puts "`where`: " before the message of any Error that it throws.
template <class Work>
decltype(auto) with_context(std::string_view where, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", where, error.what());
  }
}

/// Throws `thrown` as the Error that the public API promises, whatever its type.
[[noreturn]] void throw_as_error(const std::exception_ptr& thrown);

/// Calls `work`, and lets nothing but an Error out.
template <class Work>
decltype(auto) translate_errors(const Work& work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw_as_error(std::current_exception());
  }
}

}  // namespace ferry::inline base
