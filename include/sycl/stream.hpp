// sycl::stream. A kernel only appends records; the runtime formats and prints them afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <sycl/detail/element_traits.hpp>
#include <sycl/half.hpp>
#include <sycl/handler.hpp>

namespace sycl {
inline namespace _V1 {

enum class stream_manipulator {
  flush,
  dec,
  hex,
  oct,
  noshowbase,
  showbase,
  noshowpos,
  showpos,
  endl,
  fixed,
  scientific,
  hexfloat,
  defaultfloat
};

#define FALX_MANIPULATOR(name) inline constexpr stream_manipulator name = stream_manipulator::name
FALX_MANIPULATOR(flush);
FALX_MANIPULATOR(dec);
FALX_MANIPULATOR(hex);
FALX_MANIPULATOR(oct);
FALX_MANIPULATOR(noshowbase);
FALX_MANIPULATOR(showbase);
FALX_MANIPULATOR(noshowpos);
FALX_MANIPULATOR(showpos);
FALX_MANIPULATOR(endl);
FALX_MANIPULATOR(fixed);
FALX_MANIPULATOR(scientific);
FALX_MANIPULATOR(hexfloat);
FALX_MANIPULATOR(defaultfloat);
#undef FALX_MANIPULATOR

namespace detail {

struct stream_setting {
  falx_stream_kind kind;
  int value;
};

// Appends records to a stream's memory, and drops those that do not fit.
struct stream_writer {
  falx_stream *memory;

  void put(falx_stream_kind kind, std::uint32_t size, std::uint64_t value) const {
    store(reserve(1), kind, size, value, 0);
  }

  void put_text(const char *text) const {
    constexpr std::size_t piece = sizeof(falx_stream_record::value);
    std::size_t length = 0;
    while (text[length]) ++length;
    const std::size_t pieces = length == 0 ? 1 : (length + piece - 1) / piece;
    const std::uint64_t first = reserve(pieces);
    for (std::size_t i = 0; i < pieces; ++i) {
      const std::size_t left = length - i * piece, size = left < piece ? left : piece;
      const char *part = text + i * piece;
      store(first + i, i == 0 ? FALX_STREAM_TEXT : FALX_STREAM_MORE_TEXT,
            static_cast<std::uint32_t>(size), pack(part, 0, size), pack(part, 8, size));
    }
  }

private:
  // Up to eight characters from `first`, in the order of a little-endian number's bytes.
  static std::uint64_t pack(const char *text, std::size_t first, std::size_t end) {
    std::uint64_t word = 0;
    for (std::size_t i = first; i < end && i < first + 8; ++i)
      word |= std::uint64_t(static_cast<unsigned char>(text[i])) << 8 * (i - first);
    return word;
  }

  // A device need not have 64-bit atomics, so this counts in the cursor's low half. It stops once
  // the stream is full, and so never wraps around.
  std::uint64_t reserve(std::uint64_t count) const {
    using namespace builtin;
    auto *cursor = reinterpret_cast<std::uint32_t *>(&memory->cursor);
    const auto used = __falx_atomic_u32(atomic_op::load, cursor, 0, order::relaxed, scope::device);
    const auto wanted = static_cast<std::uint32_t>(used < memory->capacity ? count : 0);
    return __falx_atomic_u32(atomic_op::add, cursor, wanted, order::relaxed, scope::device);
  }

  void store(std::uint64_t index, falx_stream_kind kind, std::uint32_t size, std::uint64_t low,
             std::uint64_t high) const {
    if (index >= memory->capacity) return;
    auto *records = reinterpret_cast<falx_stream_record *>(memory + 1);
    records[index] = {queried_item<3>().get_linear_id(), kind, size, {low, high}};
  }
};

} // namespace detail

constexpr detail::stream_setting setprecision(int digits) {
  return {FALX_STREAM_PRECISION, digits};
}
constexpr detail::stream_setting setw(int width) { return {FALX_STREAM_WIDTH, width}; }

class stream {
public:
  stream(std::size_t total_size, std::size_t work_item_size, handler &group,
         const property_list & = {})
      : total_size_(total_size), work_item_size_(work_item_size) {
    detail::submission &to = detail::submission_of(group);
    to.check(falx_group_stream(to.group(), total_size, &handle_));
  }

  std::size_t size() const noexcept { return total_size_; }
  FALX_DEPRECATED("use size") std::size_t get_size() const { return total_size_; }
  std::size_t get_work_item_buffer_size() const { return work_item_size_; }
  FALX_DEPRECATED("use get_work_item_buffer_size") std::size_t get_max_statement_size() const {
    return work_item_size_;
  }

  FALX_PROPERTY_QUERIES(property_list());
  FALX_COMPARE_BY_HANDLE(stream);

private:
  falx_stream *handle_ = nullptr;
  std::size_t total_size_, work_item_size_;
};

namespace detail {

inline stream_writer writer(const stream &out) { return {handles::of(out)}; }

template <class T>
using if_printable_number =
    std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, half> ||
                         std::is_same_v<T, std::byte> ||
                         (std::is_enum_v<T> && std::is_convertible_v<T, int>),
                     int>;

} // namespace detail

inline const stream &operator<<(const stream &out, const char *text) {
  detail::writer(out).put_text(text ? text : "(null)");
  return out;
}

inline const stream &operator<<(const stream &out, const volatile void *address) {
  detail::writer(out).put(FALX_STREAM_POINTER, 8, reinterpret_cast<std::uintptr_t>(address));
  return out;
}

inline const stream &operator<<(const stream &out, stream_manipulator manipulator) {
  detail::writer(out).put(FALX_STREAM_MANIPULATOR, 0, static_cast<std::uint64_t>(manipulator));
  return out;
}

inline const stream &operator<<(const stream &out, detail::stream_setting setting) {
  detail::writer(out).put(setting.kind, 0, static_cast<std::uint64_t>(setting.value));
  return out;
}

template <class T, detail::if_printable_number<T> = 0>
const stream &operator<<(const stream &out, T value) {
  const detail::stream_writer writer = detail::writer(out);
  if constexpr (std::is_same_v<T, bool>)
    out << (value ? "true" : "false");
  else if constexpr (std::is_same_v<T, char>)
    writer.put(FALX_STREAM_TEXT, 1, static_cast<unsigned char>(value));
  else if constexpr (std::is_same_v<T, std::byte>)
    out << static_cast<unsigned char>(value);
  else if constexpr (std::is_enum_v<T>)
    out << +value;
  else if constexpr (std::is_integral_v<T>)
    writer.put(std::is_signed_v<T> ? FALX_STREAM_SIGNED : FALX_STREAM_UNSIGNED, sizeof(T),
               static_cast<std::uint64_t>(value));
  else if constexpr (sizeof(T) <= sizeof(float))
    writer.put(FALX_STREAM_FLOAT, 4, __builtin_bit_cast(std::uint32_t, static_cast<float>(value)));
  else
    writer.put(FALX_STREAM_FLOAT, 8, __builtin_bit_cast(std::uint64_t, static_cast<double>(value)));
  return out;
}

template <class T, access::address_space Space, access::decorated Decorated>
const stream &operator<<(const stream &out, const multi_ptr<T, Space, Decorated> &pointer) {
  return out << static_cast<const volatile void *>(pointer.get());
}

template <class Vector, std::enable_if_t<detail::is_vector<Vector>, int> = 0>
const stream &operator<<(const stream &out, const Vector &values) {
  for (int i = 0; i < static_cast<int>(Vector::size()); ++i)
    (i == 0 ? out : out << ", ") << static_cast<detail::element_t<Vector>>(values[i]);
  return out;
}

// An `id` or a `range`.
template <class Index, int Dims>
const stream &operator<<(const stream &out, const detail::bases::index_array<Index, Dims> &index) {
  for (int d = 0; d < Dims; ++d) out << (d == 0 ? "{" : ", ") << index[d];
  return out << '}';
}

template <int Dims, bool WithOffset>
const stream &operator<<(const stream &out, const item<Dims, WithOffset> &index) {
  return out << "item(id: " << index.get_id() << ", range: " << index.get_range() << ')';
}

template <int Dims> const stream &operator<<(const stream &out, const nd_range<Dims> &space) {
  return out << "nd_range(global: " << space.get_global_range()
             << ", local: " << space.get_local_range() << ')';
}

template <int Dims> const stream &operator<<(const stream &out, const nd_item<Dims> &index) {
  return out << "nd_item(global: " << index.get_global_id() << ", local: " << index.get_local_id()
             << ')';
}

template <int Dims> const stream &operator<<(const stream &out, const h_item<Dims> &index) {
  return out << "h_item(global: " << index.get_global_id() << ", local: " << index.get_local_id()
             << ')';
}

template <int Dims> const stream &operator<<(const stream &out, const group<Dims> &index) {
  return out << "group(id: " << index.get_group_id() << ", groups: " << index.get_group_range()
             << ", local range: " << index.get_local_range() << ')';
}

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::stream);
