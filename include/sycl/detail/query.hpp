// Asks the runtime for information and lists, and gives the answers their C++ types.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include <sycl/detail/errors.hpp>
#include <sycl/ext/device_info.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T> struct answer {
  static T from(const falx_info &info) { return static_cast<T>(info.numbers[0]); }
};

template <class T> struct answer<std::vector<T>> {
  static std::vector<T> from(const falx_info &info) {
    std::vector<T> values(info.count);
    for (std::size_t i = 0; i < info.count; ++i) values[i] = static_cast<T>(info.numbers[i]);
    return values;
  }
};

template <> struct answer<std::string> {
  static std::string from(const falx_info &info) { return info.text; }
};

template <> struct answer<std::vector<std::string>> {
  template <class Word = std::string> static std::vector<Word> from(const falx_info &info) {
    std::vector<Word> words;
    for (const char *rest = info.text; *rest;) {
      const std::size_t length = __builtin_strcspn(rest, " ");
      words.emplace_back(rest, length);
      rest += length + (rest[length] == ' ');
    }
    return words;
  }
};

template <int Dims> struct answer<range<Dims>> {
  static range<Dims> from(const falx_info &info) {
    range<Dims> sizes;
    for (int d = 0; d < Dims; ++d) sizes[d] = info.numbers[Dims - 1 - d];
    return sizes;
  }
};

template <int Dims> struct answer<id<Dims>> : answer<range<Dims>> {};

template <std::size_t Count> struct answer<std::array<unsigned char, Count>> {
  static std::array<unsigned char, Count> from(const falx_info &info) {
    std::array<unsigned char, Count> bytes;
    for (std::size_t i = 0; i < Count; ++i) bytes[i] = static_cast<unsigned char>(info.numbers[i]);
    return bytes;
  }
};

template <> struct answer<architecture> {
  static architecture from(const falx_info &info) {
    return architecture_of(answer<std::uint32_t>::from(info));
  }
};

template <class Param, class = void> inline constexpr bool has_key = false;
template <class Param> inline constexpr bool has_key<Param, decltype(void(Param::key))> = true;
template <class Param, class = void> inline constexpr bool needs_aspect = false;
template <class Param>
inline constexpr bool needs_aspect<Param, decltype(void(Param::needs))> = true;

template <class Param, class Subject, class = void> inline constexpr bool describes = false;
template <class Param, class Subject>
inline constexpr bool describes<Param, Subject, std::void_t<typename Param::describes>> =
    std::is_same_v<typename Param::describes, Subject>;

// These are the descriptors that a back end defines, and all are OpenCL's.
template <class Param>
inline constexpr bool is_backend_descriptor =
    std::is_same_v<Param, info::platform::version> || std::is_same_v<Param, info::device::version>;

template <class Param, class Handle>
typename Param::return_type query(falx_error *ask(const Handle *, const char *, falx_info *),
                                  const exactly<Handle> *object) {
  falx_info info;
  check(ask(object, Param::key, &info));
  return answer<typename Param::return_type>::from(info);
}

inline bool lists_word(const char *words, const std::string &word) {
  return (' ' + std::string(words) + ' ').find(' ' + word + ' ') != std::string::npos &&
         !word.empty();
}

// `fill(handles, capacity)` is one of the runtime's listing functions.
template <class Object, class Handle, class Fill> std::vector<Object> list(Fill fill) {
  std::vector<const Handle *> found(fill(nullptr, 0));
  const std::size_t count = fill(found.data(), found.size());
  std::vector<Object> objects;
  for (std::size_t i = 0; i < count && i < found.size(); ++i)
    objects.push_back(handles::wrap<Object>(found[i]));
  return objects;
}

} // namespace detail
} // namespace _V1
} // namespace sycl

#define FALX_DESCRIPTOR_OF(Subject)                                                                \
  FALX_ONLY_IF("this descriptor belongs to another class: use one from the sycl::info namespace "  \
               "that is named after the class whose get_info is called",                           \
               ::sycl::detail::describes<Param, Subject>)

// `get_backend_info`, inside a class that has `get_backend` and `get_info`.
#define FALX_BACKEND_INFO(Class)                                                                   \
  template <class Param>                                                                           \
  typename Param::return_type get_backend_info()                                                   \
      const FALX_ONLY_IF("no back end defines this descriptor for this class; use get_info",       \
                         detail::describes<Param, Class> &&detail::is_backend_descriptor<Param>) { \
    if (get_backend() != backend::opencl)                                                          \
      detail::fail(errc::backend_mismatch, "only OpenCL defines this descriptor; use get_info");   \
    return get_info<Param>();                                                                      \
  }                                                                                                \
  static_assert(true)
