// The built-ins: all that the headers ask of the kernel compiler.
//
// Device images hold calls to these, so a name, a signature or a number here never changes.
// Sizes and ids are given by axis. Axis 0 varies fastest, so it is the last SYCL dimension.
// Apart from the first group they work only in kernels; on the host they end the program.
#pragma once

#include <cstddef>
#include <cstdint>

#include <sycl/khr/split_headers/version.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail::builtin {

enum class kernel_kind : std::uint32_t { single, range, nd_range };
enum class group_kind : std::uint32_t { sub_group, work_group };
// Who takes part in `__falx_combine`. The last two are some of a sub-group.
enum class span : std::uint32_t { sub_group, work_group, run_of_lanes, any_lanes };
enum class collective : std::uint32_t { reduce, inclusive_scan, exclusive_scan };
enum class combine_op : std::uint32_t { add, multiply, min, max, bit_and, bit_or, bit_xor };
enum class atomic_op : std::uint32_t {
  load,
  store,
  exchange,
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor
};
enum class order : std::uint32_t { relaxed, acquire, release, acq_rel, seq_cst };
enum class scope : std::uint32_t { work_item, sub_group, work_group, device, system };
// The first three are each followed by the slots of axes 1 and 2. `index` and `extent` are those of
// a kernel over a range whose indices are dealt out to the work-items of a smaller launch.
enum class slot : std::uint32_t { offset = 0, index = 3, extent = 6, group_scratch = 9 };
enum class matrix_element : std::uint32_t { f16, bf16, f32, f64, i8, u8, i32 };

// Describes a joint matrix. `use` is numbered as `matrix::use`.
constexpr std::uint32_t matrix_kind(std::size_t rows, std::size_t columns, matrix_element element,
                                    std::uint32_t use) {
  return static_cast<std::uint32_t>(rows | columns << 8) |
         static_cast<std::uint32_t>(element) << 16 | use << 24;
}

extern "C" {

// ---- Resolved while the translation unit is compiled ----

// Stands for this program or library (`falx_image::abi::Module`).
[[gnu::visibility("hidden")]] extern char __falx_module;

// A constant: true in the device image and false in the host code. Code that it rules out is
// dropped before anything is checked, provided that the call itself is the condition of an `if`.
bool __falx_is_device() noexcept;

// Makes `entry` a kernel, and gives the descriptor to launch it by (`falx_image::abi::KernelRef`).
// Every argument is a constant expression. `entry` runs one work-item, given the closure. `name`
// is `kernel_name<Name>`.
const void *__falx_kernel(void (*entry)(const void *), void (*name)(), kernel_kind kind,
                          std::uint32_t dimensions, std::size_t closure_size,
                          std::size_t closure_align) noexcept;

// The identity (`falx_image::Kernel::id`) of the kernel that `kernel_name<Name>` names.
const char *__falx_kernel_id(void (*name)()) noexcept;

// Returns `value`. Where that is read straight from an 8-byte field of the closure, it also says
// that the field seldom changes between launches, so that the JIT may fold it.
std::size_t __falx_steady(std::size_t value) noexcept;

// Deals the indices of `rows` by `columns` out to the work-items of a one-dimensional launch whose
// work-groups have a power of two, and calls `visit` for each that falls to the caller.
// `dimensions` is a constant, and with 1 there is one row. `contiguous` is from
// `falx_reduction_shape`.
void __falx_deal(std::uint32_t dimensions, std::size_t rows, std::size_t columns,
                 std::uint32_t contiguous,
                 void (*visit)(const void *state, std::size_t row, std::size_t column),
                 const void *state) noexcept;

// Replaces `earlier` by its combination with `later`.
using combiner = void (*)(const void *state, void *earlier, const void *later);

// Replaces `value` by a reduction or a scan in which the operands keep their order. An exclusive
// scan gives the first work-item an unspecified value. For some of a sub-group, `members` has their
// lanes, which for a run are an aligned `run` of them. A work-group uses local memory for so many
// `slots`, and is slower without. All but `members`, `run` and the pointers are constants.
void __falx_combine(span who, collective what, std::uint64_t members, std::uint32_t run,
                    std::uint32_t slots, void *value, std::size_t size, std::size_t align,
                    combiner combine, const void *state) noexcept;

// Combines `count` values of `size` bytes in local memory into the first, in any order. The whole
// work-group calls it after a barrier, and has at least as many work-items, of which this is
// `item`.
void __falx_reduce_slots(std::size_t item, void *slots, std::size_t count, std::size_t size,
                         combiner combine, const void *state) noexcept;

// Whether each of the other `groups` has called this, after its work-item 0 stored its results.
// The whole work-group gets the same answer.
std::uint32_t __falx_is_last_group(std::size_t item, std::size_t groups) noexcept;

// Combines into `value` the share of `count` results that falls to one of so many `items`.
void __falx_fold_results(std::size_t item, std::size_t items, const void *results,
                         std::size_t count, std::size_t size, void *value, combiner combine,
                         const void *state) noexcept;

// ---- Resolved when the kernel is lowered ----

// The address of a specialization constant's value: the one that the launch has for `identity`,
// which comes from `__falx_kernel_id`, or else `default_value`.
const void *__falx_constant(const char *identity, const void *default_value) noexcept;

// The address space that `pointer` is in, as a mask of `1 << access::address_space`.
std::uint32_t __falx_address_spaces(const volatile void *pointer) noexcept;

// A constant: whether a second, unrolled copy of a loop with barriers is worth compiling.
bool __falx_unrolls() noexcept;

// A constant: 1 on x86-64, an NVIDIA GPU's compute capability as in 90, and otherwise 0.
std::uint32_t __falx_architecture() noexcept;

// Fails as an assertion does. `message` is a string literal.
[[noreturn]] void __falx_fail(const char *message) noexcept;

// ---- Where a work-item is. Kernels without work-groups count as having groups of one. ----

std::size_t __falx_global_id(std::uint32_t axis) noexcept;
std::size_t __falx_global_size(std::uint32_t axis) noexcept;
std::size_t __falx_local_id(std::uint32_t axis) noexcept;
std::size_t __falx_local_size(std::uint32_t axis) noexcept;
std::size_t __falx_group_id(std::uint32_t axis) noexcept;
std::size_t __falx_group_count(std::uint32_t axis) noexcept;

// A kernel notes what only its closure knows, so that any function in it can ask. `slot` is a
// constant. A kernel that notes nothing there recalls `otherwise`.
void __falx_note(slot, std::size_t value) noexcept;
std::size_t __falx_recall(slot, std::size_t otherwise) noexcept;

// A sub-group is a run of consecutive linear local ids. Only the last can be short.
std::uint32_t __falx_sub_group_id() noexcept;
std::uint32_t __falx_sub_group_count() noexcept;
std::uint32_t __falx_sub_group_local_id() noexcept;
std::uint32_t __falx_sub_group_size() noexcept;
std::uint32_t __falx_sub_group_max_size() noexcept;

// ---- Memory ----

// The work-group's local memory, aligned to 128 bytes.
void *__falx_local_memory() noexcept;
// Global memory of this launch alone, aligned to 128 bytes. The first 128 start as zeros.
void *__falx_scratch() noexcept;
// Private memory with room for as many elements as the device's largest work-group has
// work-items, and distinct for each call in the inlined kernel. The arguments are constants.
void *__falx_group_array(std::size_t element_size, std::size_t element_align) noexcept;
// Local memory for one object, distinct for each call in the inlined kernel. The arguments are
// constants. In images, the first is the object's offset instead.
void *__falx_group_local(std::size_t size, std::size_t align) noexcept;
// Says that `variable` is a `device_global`, whose address the compiler is to replace.
void __falx_device_global(const void *variable) noexcept;

// ---- Hierarchical kernels, whose work-groups have one work-item. ----

// A phase is a nest of loops between `begin` and `end` whose iterations are independent, so that a
// device may deal them out to several threads. Along each axis a thread takes `first`, and every
// `step`th after it. `begin` gets the size of the kernel's logical work-groups, by axis.
void __falx_phase_begin(std::size_t, std::size_t, std::size_t) noexcept;
std::size_t __falx_phase_first(std::uint32_t axis) noexcept;
std::size_t __falx_phase_step(std::uint32_t axis) noexcept;
void __falx_phase_end() noexcept;

// ---- Collectives. Each is also a barrier, and a fence for the group. ----

void __falx_barrier(group_kind) noexcept;

// The group kind, the operation and `inclusive` are constants. Floating-point types have no
// bitwise operations. An exclusive scan gives the first work-item the operation's identity.
#define FALX_DECLARE(suffix, T)                                                                    \
  T __falx_reduce_##suffix(group_kind, combine_op, T value) noexcept;                              \
  T __falx_scan_##suffix(group_kind, combine_op, std::uint32_t inclusive, T value) noexcept;       \
  /* Returns the old value. The operation is a constant; the order and the scope need not be. */   \
  T __falx_atomic_##suffix(atomic_op, T *address, T operand, order, scope) noexcept;
FALX_DECLARE(i32, std::int32_t)
FALX_DECLARE(u32, std::uint32_t)
FALX_DECLARE(i64, std::int64_t)
FALX_DECLARE(u64, std::uint64_t)
FALX_DECLARE(f32, float)
FALX_DECLARE(f64, double)
#undef FALX_DECLARE

#define FALX_DECLARE(suffix, T)                                                                    \
  /* The value of the work-item whose linear id in the group is `from`, the same for all. */       \
  T __falx_broadcast_##suffix(group_kind, T value, std::uint32_t from) noexcept;                   \
  /* The value of the sub-group's work-item `from`; unspecified if there is none. */               \
  T __falx_shuffle_##suffix(T value, std::uint32_t from) noexcept;                                 \
  /* A strong compare-and-exchange that returns the old value. */                                  \
  T __falx_compare_exchange_##suffix(T *address, T expected, T desired, order, scope) noexcept;
FALX_DECLARE(u32, std::uint32_t)
FALX_DECLARE(u64, std::uint64_t)
#undef FALX_DECLARE

void __falx_fence(order, scope) noexcept;

// ---- Collectives on some work-items of a sub-group, in divergent control flow too ----

// `members` has a bit for each that takes part, and is the same in all of them. Bits beyond the
// sub-group's size are ignored.

// The members whose `predicate` is not zero. With the constant 0, the members are those that the
// same control flow brings here. It does not order memory.
std::uint64_t __falx_ballot(std::uint64_t members, std::uint32_t predicate) noexcept;
// Some of the work-items that are here at the same time, among them the caller.
std::uint64_t __falx_active_lanes() noexcept;
void __falx_masked_barrier(std::uint64_t members) noexcept;
// As `__falx_shuffle`. `from` counts all work-items of the sub-group.
std::uint32_t __falx_masked_shuffle_u32(std::uint64_t members, std::uint32_t value,
                                        std::uint32_t from) noexcept;
std::uint64_t __falx_masked_shuffle_u64(std::uint64_t members, std::uint64_t value,
                                        std::uint32_t from) noexcept;

// A counter that only grows, and that all work-items within the constant `scope` share.
std::uint64_t __falx_clock(scope) noexcept;

// ---- Joint matrices, which a sub-group holds together ----

// Each `kind` is a constant from `matrix_kind`. `storage` is the work-item's own, is aligned to 16
// bytes, and has room for the whole matrix with its rows rounded up to 16.

// Whether the work-item's sub-group can hold matrices.
std::uint32_t __falx_matrix_fits() noexcept;
// How many indices each work-item has. One that it does not hold is padding. Two matrices of one
// shape and use have the same places, if they are accumulators or have elements of one size.
std::uint32_t __falx_matrix_length(std::uint32_t kind) noexcept;
std::uint32_t __falx_matrix_holds(std::uint32_t kind, std::uint32_t index) noexcept;
// The column of an element along axis 0, and its row along axis 1.
std::uint32_t __falx_matrix_place(std::uint32_t kind, std::uint32_t index,
                                  std::uint32_t axis) noexcept;

// The whole sub-group calls the rest together.
void *__falx_matrix_element(std::uint32_t kind, void *storage, std::uint32_t index) noexcept;
// Writes to `value` the element at the place that `index` has in an `other` kind of the same shape.
void __falx_matrix_fetch(std::uint32_t kind, const void *storage, std::uint32_t other,
                         std::uint32_t index, void *value) noexcept;
// `stride` counts elements, and `layout` is numbered as `matrix::layout`.
void __falx_matrix_load(std::uint32_t kind, void *storage, const void *memory, std::size_t stride,
                        std::uint32_t layout) noexcept;
void __falx_matrix_store(std::uint32_t kind, const void *storage, void *memory, std::size_t stride,
                         std::uint32_t layout) noexcept;
// d = a * b + c.
void __falx_matrix_multiply(std::uint32_t d_kind, void *d, std::uint32_t a_kind, const void *a,
                            std::uint32_t b_kind, const void *b, std::uint32_t c_kind,
                            const void *c) noexcept;

// ---- Maths beyond libm ----

float __falx_rsqrt_f32(float) noexcept;
double __falx_rsqrt_f64(double) noexcept;

// The outliner makes these the usual operations, which a target may then approximate.
float __falx_native_cos(float) noexcept, __falx_native_exp(float) noexcept,
    __falx_native_exp10(float) noexcept, __falx_native_exp2(float) noexcept,
    __falx_native_log(float) noexcept, __falx_native_log10(float) noexcept,
    __falx_native_log2(float) noexcept, __falx_native_rsqrt(float) noexcept,
    __falx_native_sin(float) noexcept, __falx_native_sqrt(float) noexcept,
    __falx_native_tan(float) noexcept, __falx_native_divide(float, float) noexcept,
    __falx_native_pow(float, float) noexcept;

} // extern "C"

// Its mangled name identifies the kernel name `Name`, which may be an incomplete type.
template <class Name> void kernel_name() {}

} // namespace detail::builtin
} // namespace _V1
} // namespace sycl
