// A command on its way to a queue. A handler has a command group from the start; a queue's
// shortcut makes one only if the command needs it.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <vector>

#include <sycl/event.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The events that a shortcut waits for.
struct dependencies {
  const event *first = nullptr;
  std::size_t count = 0;

  dependencies() = default;
  dependencies(const event &only) : first(&only), count(1) {}
  dependencies(const std::vector<event> &all) : first(all.data()), count(all.size()) {}

  const falx_event *const *as_handles() const {
    static_assert(sizeof(event) == sizeof(falx_event *) && std::is_standard_layout_v<event>);
    return reinterpret_cast<const falx_event *const *>(first);
  }
};

template <class Closure> FALX_CALLBACK void destroy_closure(void *closure) noexcept {
  static_cast<Closure *>(closure)->~Closure();
}

class submission {
public:
  explicit submission(const falx_queue *queue, dependencies after = {})
      : queue_(queue), after_(after) {}
  submission(const submission &) = delete;
  submission &operator=(const submission &) = delete;
  ~submission() {
    if (group_) falx_group_discard(group_);
  }

  const falx_queue *queue() const { return queue_; }

  void check(falx_error *error) const {
    if (error) fail(error, falx_queue_context(queue_));
  }

  falx_group *group() {
    if (!group_) {
      group_ = falx_group_create(queue_);
      depend_on(after_);
    }
    return group_;
  }

  void depend_on(dependencies events) {
    for (std::size_t i = 0; i < events.count; ++i)
      falx_group_depend(group_, handles::of(events.first[i]));
  }

  // The accessors that are copied into this storage get their addresses when the command runs.
  void *capture(std::size_t size, std::size_t align) {
    void *storage = nullptr;
    check(falx_group_capture(group(), size, align, &storage));
    return storage;
  }

  // Launches a closure that is plain bytes.
  void launch(const falx_launch &kernel) {
    check(group_ ? falx_group_launch(group_, &kernel, nullptr)
                 : falx_queue_launch(queue_, &kernel, after_.as_handles(), after_.count, &event_));
  }

  void operate(const falx_memory_op &op) {
    check(group_ ? falx_group_memory_op(group_, &op)
                 : falx_queue_memory_op(queue_, &op, after_.as_handles(), after_.count, &event_));
  }

  // Gives up the command group, if there is one.
  falx_group *release() { return std::exchange(group_, nullptr); }

  event finish() {
    if (falx_group *group = release()) check(falx_group_submit(group, &event_));
    return handles::wrap<event>(event_);
  }

private:
  const falx_queue *queue_;
  dependencies after_;
  falx_group *group_ = nullptr;
  const falx_event *event_ = nullptr;
};

inline std::size_t byte_count(std::size_t count, std::size_t element_size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes))
    fail(errc::invalid, "the number of elements is so large that their size overflows size_t");
  return bytes;
}

inline falx_memory_op copy_op(void *target, const void *source, std::size_t bytes) {
  return {FALX_MEMORY_COPY, 0, target, source, bytes, 0};
}
inline falx_memory_op fill_op(void *target, const void *pattern, std::size_t pattern_size,
                              std::size_t count) {
  return {FALX_MEMORY_FILL, 0, target, pattern, byte_count(count, pattern_size), pattern_size};
}
inline falx_memory_op memset_op(void *target, const unsigned char &value, std::size_t bytes) {
  return fill_op(target, &value, 1, bytes);
}
inline falx_memory_op hint_op(falx_memory_op_kind kind, const void *memory, std::size_t bytes,
                              int advice) {
  return {kind, advice, const_cast<void *>(memory), nullptr, bytes, 0};
}

} // namespace detail
} // namespace _V1
} // namespace sycl
