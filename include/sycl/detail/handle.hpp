// Ownership of the runtime's objects, and of what the runtime keeps for the headers.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include <falx/falx.h>
#include <sycl/detail/builtins.hpp>

// For functions that the runtime calls later. Each program or library must pass its own copy,
// because the runtime tracks by `__falx_module` whose code it may still call. The compiler does the
// same for every function that leads to a mention of that symbol.
#define FALX_CALLBACK [[gnu::visibility("hidden")]]

// A constraint on a function template that, unlike `enable_if`, says why a call is refused.
// clang-format off
#define FALX_ONLY_IF(reason, ...)                                                                  \
  _Pragma("clang diagnostic push")                                                                 \
  _Pragma("clang diagnostic ignored \"-Wgcc-compat\"")                                             \
  __attribute__((diagnose_if(!(__VA_ARGS__), reason, "error")))                                    \
  _Pragma("clang diagnostic pop")
// clang-format on

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T> struct type_identity {
  using type = T;
};
// A parameter of this type takes no part in deduction.
template <class T> using exactly = typename type_identity<T>::type;

// One reference to a counted object, or null.
template <class T, void Retain(const T *), void Release(const T *)> class counted {
public:
  counted() = default;
  counted(const counted &other) noexcept : object_(other.object_) { Retain(object_); }
  counted(counted &&other) noexcept : object_(other.object_) { other.object_ = nullptr; }
  counted &operator=(counted other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~counted() {
    if (object_) Release(object_);
  }

  static counted adopt(const T *object) noexcept {
    counted result;
    result.object_ = object;
    return result;
  }
  static counted share(const T *object) noexcept {
    Retain(object);
    return adopt(object);
  }

  operator const T *() const noexcept { return object_; }
  // Where a function of the runtime puts the reference that it gives out.
  const T **receiver() noexcept { return &object_; }

private:
  const T *object_ = nullptr;
};

using context_handle = counted<falx_context, falx_context_retain, falx_context_release>;

// The headers' way to the `handle_` of a public class.
struct handles {
  template <class Object> static const auto &of(const Object &object) noexcept {
    return object.handle_;
  }
  template <class Object, class... Args> static Object wrap(Args &&...args) {
    return Object(handles{}, static_cast<Args &&>(args)...);
  }
};

template <class Object> struct hash_by_handle {
  std::size_t operator()(const Object &object) const noexcept {
    return std::hash<const void *>()(handles::of(object));
  }
};

template <class T> FALX_CALLBACK void delete_object(void *object) noexcept {
  delete static_cast<T *>(object);
}

// Moves or copies `value` into an object that the runtime owns.
template <class T> falx_object give_to_runtime(T value) {
  return {new T(static_cast<T &&>(value)), delete_object<T>, &builtin::__falx_module};
}

// `a * b`, or on overflow a size that nothing can have.
constexpr std::size_t saturating_product(std::size_t a, std::size_t b) noexcept {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? ~std::size_t(0) : product;
}

} // namespace detail
} // namespace _V1
} // namespace sycl

// The comparisons of the common reference semantics, inside a class that has a `handle_`.
#define FALX_COMPARE_BY_HANDLE(Class)                                                              \
  friend bool operator==(const Class &lhs, const Class &rhs) noexcept {                            \
    return lhs.handle_ == rhs.handle_;                                                             \
  }                                                                                                \
  friend bool operator!=(const Class &lhs, const Class &rhs) noexcept { return !(lhs == rhs); }    \
  friend ::sycl::detail::handles

#define FALX_HASH_BY_HANDLE(Class)                                                                 \
  template <> struct std::hash<Class> : sycl::detail::hash_by_handle<Class> {}
