// What the behaviour tests share. A test is a list of cases whose names are sentences:
//
//   TEST_CASE("a fill reaches every element") { CHECK_EQ(data[7], 42); }
//   int main() { return check::run_cases(); }
//
// A failed check reports itself and the case goes on. The program prints `ok` last if none failed.
// `CHECK_ONLY=text` in the environment runs only the cases whose names contain the text,
// and `CHECK_EXCEPT=text` all others.
#pragma once

#include <sycl/device.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

namespace check {

struct test_case {
  const char *name;
  void (*body)();
};

inline std::vector<test_case> cases;
inline const char *current_case = "";
inline std::atomic<int> failures{0};

inline bool fail(const char *file, int line, const std::string &what) {
  // One fault in a loop over a large array should not bury the report.
  constexpr int most_reported = 40;
  if (++failures <= most_reported)
    std::fprintf(stderr, "%s:%d: FAILED in \"%s\": %s\n", file, line, current_case, what.c_str());
  return false;
}

template <class T> std::string show(const T &value) {
  if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<long long>(value));
  } else if constexpr (std::is_convertible_v<T, std::string> && !std::is_null_pointer_v<T>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (std::is_convertible_v<T, double>) {
    char text[32];
    std::snprintf(text, sizeof text, "%.17g", static_cast<double>(value));
    return text;
  } else {
    return "(unprintable)";
  }
}

template <class A, class B>
bool equal(const A &actual, const B &expected, const char *text, const char *file, int line) {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wsign-compare"
  if (actual == expected) return true;
#pragma clang diagnostic pop
  return fail(file, line, text + (" is " + show(actual) + ", not " + show(expected)));
}

inline bool within(double actual, double expected, double tolerance, const char *text,
                   const char *file, int line) {
  if (actual == expected || __builtin_fabs(actual - expected) <= tolerance) return true;
  return fail(file, line,
              text + (" is " + show(actual) + ", not " + show(expected) + " ± " + show(tolerance)));
}

// For a case that the device cannot run: `return check::skip("why");`.
inline void skip(const char *why) {
  std::fprintf(stderr, "skipped \"%s\": %s\n", current_case, why);
}

// Whether an error says that a kernel needs an optional type which the default device really lacks.
inline bool is_about_a_missing_aspect(const char *error) {
  const auto lacks = [&](const char *words, sycl::aspect aspect) {
    return std::strstr(error, words) && !sycl::device().has(aspect);
  };
  return lacks("needs aspect::fp16", sycl::aspect::fp16) ||
         lacks("needs aspect::fp64", sycl::aspect::fp64) ||
         lacks("needs aspect::atomic64", sycl::aspect::atomic64);
}

// Runs the cases in the order of their definitions, and gives the program's exit status.
inline int run_cases() {
  const char *only = std::getenv("CHECK_ONLY"), *except = std::getenv("CHECK_EXCEPT");
  int ran = 0;
  for (const test_case &each : cases) {
    if (only && !std::strstr(each.name, only)) continue;
    if (except && std::strstr(each.name, except)) continue;
    current_case = each.name;
    ++ran;
    try {
      each.body();
    } catch (const std::exception &error) {
      // What the case has checked up to there still counts.
      if (is_about_a_missing_aspect(error.what()))
        skip(error.what());
      else
        fail(__FILE__, __LINE__, std::string("unexpected exception: ") + error.what());
    }
  }
  if (ran == 0) fail(__FILE__, __LINE__, "no case ran");
  if (failures != 0) {
    std::fprintf(stderr, "%d checks failed\n", failures.load());
    return 1;
  }
  std::puts("ok");
  return 0;
}

} // namespace check

#define CHECK_JOIN_TOKENS(a, b) a##b
#define CHECK_JOIN(a, b) CHECK_JOIN_TOKENS(a, b)

#define TEST_CASE(name)                                                                            \
  static void CHECK_JOIN(case_, __LINE__)();                                                       \
  [[maybe_unused]] static const bool CHECK_JOIN(registered_, __LINE__) =                           \
      (check::cases.push_back({name, CHECK_JOIN(case_, __LINE__)}), true);                         \
  static void CHECK_JOIN(case_, __LINE__)()

#define CHECK(...)                                                                                 \
  static_cast<void>(static_cast<bool>(__VA_ARGS__) || check::fail(__FILE__, __LINE__, #__VA_ARGS__))

#define CHECK_EQ(actual, ...) check::equal(actual, __VA_ARGS__, #actual, __FILE__, __LINE__)

// The tolerance is absolute. A NaN is near nothing.
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
  check::within(actual, expected, tolerance, #actual, __FILE__, __LINE__)

// The statement throws a `sycl::exception` whose code is `expected`, a `sycl::errc`.
#define CHECK_THROWS(expected, ...)                                                                \
  do {                                                                                             \
    try {                                                                                          \
      __VA_ARGS__;                                                                                 \
      check::fail(__FILE__, __LINE__, #__VA_ARGS__ " did not throw " #expected);                   \
    } catch (const sycl::exception &thrown) {                                                      \
      if (thrown.code() != (expected))                                                             \
        check::fail(__FILE__, __LINE__,                                                            \
                    #__VA_ARGS__ " threw " + thrown.code().message() + " (" + thrown.what() +      \
                        "), not " #expected);                                                      \
    }                                                                                              \
  } while (false)
