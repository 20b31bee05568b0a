// The queries of sycl_ext_oneapi_matrix. Every shape works on every device, so they give the shapes
// that suit one.
#pragma once

#include <vector>

#include <sycl/ext/device_info.hpp>
#include <sycl/ext/oneapi/matrix/joint_matrix.hpp>

namespace sycl {
inline namespace _V1 {

namespace detail::matrices {
// Four numbers for each product that the driver offers: 0 for factors of `half`, 1 for signed bytes
// or 2 for unsigned ones, and then M, N and K.
struct tiles {
  using return_type = std::vector<std::size_t>;
  using describes = sycl::device;
  static constexpr const char *key = "matrix_tiles";
};
} // namespace detail::matrices

namespace ext::oneapi::experimental {

namespace matrix {

// clang-format off
enum class matrix_type {
  bf16, fp16, tf32, fp32, fp64, sint8, sint16, sint32, sint64, uint8, uint16, uint32, uint64
};
// clang-format on

struct combination {
  std::size_t max_msize, max_nsize, max_ksize;
  std::size_t msize, nsize, ksize;
  matrix_type atype, btype, ctype, dtype;
};

template <architecture Arch, class Ta, class Tb, class Tc, class Td = Tc, std::size_t sM = 0,
          std::size_t sN = 0, std::size_t sK = 0>
struct matrix_params {
private:
  static constexpr std::size_t bytes = sizeof(sycl::detail::matrices::stored<Ta>);
  static constexpr bool is_default = sM == 0 && sN == 0 && sK == 0;
  static constexpr bool is_nvidia = sycl::detail::matches(Arch, arch_category::nvidia_gpu);

public:
  static constexpr std::size_t M = !is_default ? sM : is_nvidia && bytes == 8 ? 8 : 16;
  static constexpr std::size_t N = !is_default ? sN : M;
  static constexpr std::size_t K = !is_default  ? sK
                                   : !is_nvidia ? 64 / bytes
                                   : bytes == 1 ? 16
                                                : 32 / bytes;

  static_assert(sycl::detail::matrices::can_sum<Ta, Tb, Tc> &&
                    sycl::detail::matrices::can_sum<Ta, Tb, Td>,
                "joint_matrix_mad cannot combine these types");
  static_assert(((M - 1) | (N - 1) | (K - 1)) < sycl::detail::matrices::longest_side,
                "a joint_matrix has from 1 to 64 rows and columns");

  template <class Group, layout Layout>
  using joint_matrix_a = joint_matrix<Group, Ta, use::a, M, K, Layout>;
  template <class Group, layout Layout>
  using joint_matrix_b = joint_matrix<Group, Tb, use::b, K, N, Layout>;
  template <class Group> using joint_matrix_c = joint_matrix<Group, Tc, use::accumulator, M, N>;
  template <class Group> using joint_matrix_d = joint_matrix<Group, Td, use::accumulator, M, N>;
};

} // namespace matrix

namespace info::device {

struct matrix_combinations {
  using return_type = std::vector<matrix::combination>;
  using describes = sycl::device;

  // A driver's own shapes count where it tells any. Otherwise NVIDIA GPUs have those of CUDA's
  // WMMA, and other devices all up to those of Intel's AMX.
  template <class Device> static return_type of(const Device &asked) {
    using type = matrix::matrix_type;
    const bool is_nvidia =
        sycl::detail::matches(asked.template get_info<architecture>(), arch_category::nvidia_gpu);
    const auto tiles = asked.template get_info<sycl::detail::matrices::tiles>();
    return_type all;
    const auto add = [&](std::size_t bytes, type a, type b, type c, type d) {
      const auto shape = [&](std::size_t m, std::size_t n, std::size_t k) {
        all.push_back({0, 0, 0, m, n, k, a, b, c, d});
      };
      constexpr type factors[] = {type::fp16, type::sint8, type::uint8};
      const std::size_t before = all.size();
      for (std::size_t at = 0; at < tiles.size(); at += 4)
        if (factors[tiles[at]] == a && a == b) shape(tiles[at + 1], tiles[at + 2], tiles[at + 3]);
      if (all.size() != before) return;
      if (!is_nvidia)
        all.push_back({16, 16, 64 / bytes, 0, 0, 0, a, b, c, d});
      else if (bytes > 2)
        shape(64 / bytes, 64 / bytes, 32 / bytes);
      else
        shape(16, 16, 16), shape(8, 32, 16), shape(32, 8, 16);
    };
    for (type factor : {type::fp16, type::bf16})
      for (type c : {type::fp32, factor})
        for (type d : {type::fp32, factor})
          if (factor != type::fp16 || asked.has(aspect::fp16)) add(2, factor, factor, c, d);
    for (type a : {type::sint8, type::uint8})
      for (type b : {type::sint8, type::uint8}) add(1, a, b, type::sint32, type::sint32);
    add(4, type::tf32, type::tf32, type::fp32, type::fp32);
    if (asked.has(aspect::fp64)) add(8, type::fp64, type::fp64, type::fp64, type::fp64);
    return all;
  }
};

} // namespace info::device
} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
