// The device selectors, and the selector classes of SYCL 1.2.1.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>
#include <vector>

#include <sycl/device.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <falx_selector Kind> int score(const device &candidate) {
  return falx_device_score(handles::of(candidate), Kind);
}

struct standard_selector {
  using function = int (*)(const device &);

  falx_selector kind;
  function scorer;

  int operator()(const device &candidate) const { return scorer(candidate); }
  // In DPC++ these selectors are functions, and programs keep them in pointers.
  constexpr operator function() const { return scorer; }
};

template <falx_selector Kind> inline constexpr standard_selector selector_for{Kind, score<Kind>};

struct aspect_filter {
  std::uint64_t required = 0, denied = 0;

  int operator()(const device &candidate) const {
    const std::uint64_t aspects = falx_device_aspects(handles::of(candidate));
    const bool fits = (aspects & required) == required && (aspects & denied) == 0;
    return fits ? score<FALX_SELECT_DEFAULT>(candidate) : -1;
  }
};

inline const falx_device *select_device(const standard_selector &selector) {
  const falx_device *best = nullptr;
  check(falx_device_select(selector.kind, 0, 0, &best));
  return best;
}

inline const falx_device *select_device(const aspect_filter &selector) {
  const falx_device *best = nullptr;
  check(falx_device_select(FALX_SELECT_DEFAULT, selector.required, selector.denied, &best));
  return best;
}

// Of the devices with the highest score, the default selector's favourite wins.
template <class Selector> const falx_device *select_device(const Selector &selector) {
  const falx_device *best = nullptr;
  std::pair<int, int> best_score;
  for (const device &candidate : device::get_devices()) {
    const std::pair<int, int> rank{static_cast<int>(std::invoke(selector, candidate)),
                                   score<FALX_SELECT_DEFAULT>(candidate)};
    if (rank.first < 0 || (best && rank <= best_score)) continue;
    best = handles::of(candidate);
    best_score = rank;
  }
  if (!best)
    fail(errc::runtime, "the device selector gave every device a negative score; `falx ls` lists "
                        "the devices, and ONEAPI_DEVICE_SELECTOR may be hiding some");
  return best;
}

} // namespace detail

inline constexpr auto default_selector_v = detail::selector_for<FALX_SELECT_DEFAULT>;
inline constexpr auto cpu_selector_v = detail::selector_for<FALX_SELECT_CPU>;
inline constexpr auto gpu_selector_v = detail::selector_for<FALX_SELECT_GPU>;
inline constexpr auto accelerator_selector_v = detail::selector_for<FALX_SELECT_ACCELERATOR>;

inline detail::aspect_filter aspect_selector(const std::vector<aspect> &required,
                                             const std::vector<aspect> &denied = {}) {
  detail::aspect_filter filter;
  for (aspect each : required) filter.required |= detail::aspect_bit(each);
  for (aspect each : denied) filter.denied |= detail::aspect_bit(each);
  return filter;
}

template <class... Aspects, std::enable_if_t<(std::is_same_v<Aspects, aspect> && ...), int> = 0>
detail::aspect_filter aspect_selector(aspect first, Aspects... rest) {
  return {(detail::aspect_bit(first) | ... | detail::aspect_bit(rest)), 0};
}

template <aspect... Aspects> detail::aspect_filter aspect_selector() {
  return {(std::uint64_t(0) | ... | detail::aspect_bit(Aspects)), 0};
}

class device_selector {
public:
  device_selector() = default;
  device_selector(const device_selector &) = default;
  device_selector &operator=(const device_selector &) = default;
  virtual ~device_selector() = default;

  virtual int operator()(const device &candidate) const = 0;
  device select_device() const { return device(*this); }
};

#define FALX_SELECTOR_CLASS(name)                                                                  \
  class FALX_DEPRECATED("use the object whose name ends in _v") name : public device_selector {    \
  public:                                                                                          \
    int operator()(const device &candidate) const override { return name##_v(candidate); }         \
  }
FALX_SELECTOR_CLASS(default_selector);
FALX_SELECTOR_CLASS(cpu_selector);
FALX_SELECTOR_CLASS(gpu_selector);
FALX_SELECTOR_CLASS(accelerator_selector);
#undef FALX_SELECTOR_CLASS

} // namespace _V1
} // namespace sycl
