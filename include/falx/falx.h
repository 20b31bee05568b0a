// The C interface of the falx runtime, on which the SYCL headers are built.
//
// - Any function may be called from any thread at any time, also before and after `main`.
// - A function that can fail returns a `falx_error *`: null on success, and otherwise the caller's
//   to free. Results are written only on success.
// - Platforms, devices and kernel ids live as long as the process. Other handles are counted: a
//   function that gives one out gives a reference, unless it says that it lends it. Two handles
//   mean the same object just when they are equal. Retaining or releasing null does nothing.
// - A function that lists things writes at most `capacity` of them and gives the full count.
// - A number that stands for a SYCL enumerator is its position in the specification's synopsis.
// - No callback may throw. None runs under a lock of the runtime.
//
// This file is generated from crates/capi by `FALX_BLESS=1 cargo test -p falx-capi`.
// clang-format off

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct falx_accessor falx_accessor;
typedef struct falx_buffer falx_buffer;
typedef struct falx_bundle falx_bundle;
typedef struct falx_context falx_context;
typedef struct falx_device falx_device;
typedef struct falx_event falx_event;
typedef struct falx_executable falx_executable;
typedef struct falx_graph falx_graph;
typedef struct falx_kernel_id falx_kernel_id;
typedef struct falx_node falx_node;
typedef struct falx_platform falx_platform;

// The bit of an access mode for reading.
#define FALX_ACCESS_READ 1

// The bit of an access mode for writing.
#define FALX_ACCESS_WRITE 2

// The bit of an access mode for `no_init`. Without `FALX_ACCESS_WRITE` it is `errc::invalid`.
#define FALX_ACCESS_NO_INIT 4

// The bit of `falx_graph_create`'s flags for `property::graph::no_cycle_check`.
#define FALX_GRAPH_NO_CYCLE_CHECK 65536

// The bit of `falx_graph_create`'s flags for `property::graph::assume_buffer_outlives_graph`.
#define FALX_GRAPH_ALLOWS_BUFFERS 131072

// The bit of `falx_graph_finalize`'s flags for `property::graph::updatable`.
#define FALX_GRAPH_UPDATABLE 262144

// The bit of `falx_graph_finalize`'s flags for `property::graph::enable_profiling`.
#define FALX_GRAPH_PROFILING 524288

// The bit of `falx_queue_create`'s flags for `property::queue::in_order`.
#define FALX_QUEUE_IN_ORDER 1

// The bit of `falx_queue_create`'s flags for `property::queue::enable_profiling`.
#define FALX_QUEUE_PROFILING 2

// The bit of `falx_queue_create`'s flags for `ext::oneapi::property::queue::priority_low`.
#define FALX_QUEUE_PRIORITY_LOW 4

// The bit of `falx_queue_create`'s flags for `ext::oneapi::property::queue::priority_high`.
#define FALX_QUEUE_PRIORITY_HIGH 8

// The bits of `falx_queue_create`'s flags that are only kept, for properties that have no effect.
#define FALX_QUEUE_HINTS 16711680

// What the host memory of a new buffer is.
enum falx_host_memory
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // There is none. The runtime allocates what it needs.
  FALX_HOST_NONE,
  // The user's data, from a pointer, a container or a `shared_ptr`. The last release waits for
  // the buffer's commands and writes back.
  FALX_HOST_BORROWED,
  // The user's constant data. It is never written, and the last release waits.
  FALX_HOST_BORROWED_CONST,
  // Storage that `owner` keeps alive and that holds the first contents. No release waits.
  FALX_HOST_OWNED,
  // The same, without contents.
  FALX_HOST_OWNED_UNINITIALIZED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_host_memory falx_host_memory;
#else
typedef uint32_t falx_host_memory;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where an accessor is used.
enum falx_access_target
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // In a kernel or an explicit copy. Its address is patched into closures.
  FALX_TARGET_DEVICE,
  // In a host task. Its address is known from the start.
  FALX_TARGET_HOST_TASK,
  // On the calling thread: a `host_accessor`. Creating it waits for the data, and it holds back
  // later commands until its last release.
  FALX_TARGET_HOST,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_access_target falx_access_target;
#else
typedef uint32_t falx_access_target;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// `sycl::bundle_state`.
enum falx_bundle_state
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  FALX_BUNDLE_INPUT,
  FALX_BUNDLE_OBJECT,
  FALX_BUNDLE_EXECUTABLE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_bundle_state falx_bundle_state;
#else
typedef uint32_t falx_bundle_state;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A built-in device selector.
enum falx_selector
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  FALX_SELECT_DEFAULT,
  FALX_SELECT_CPU,
  FALX_SELECT_GPU,
  FALX_SELECT_ACCELERATOR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_selector falx_selector;
#else
typedef uint32_t falx_selector;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An operation on USM or plain host memory.
enum falx_memory_op_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Copies `size` bytes from `source`.
  FALX_MEMORY_COPY,
  // Writes the `pattern_size` bytes at `source`, which are copied at once, over `size` bytes.
  FALX_MEMORY_FILL,
  // Moves `size` bytes towards the queue's device.
  FALX_MEMORY_PREFETCH,
  // Gives the back end's `advice` about `size` bytes.
  FALX_MEMORY_ADVISE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_memory_op_kind falx_memory_op_kind;
#else
typedef uint32_t falx_memory_op_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A class of objects that have native counterparts.
enum falx_class
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  FALX_CLASS_PLATFORM,
  FALX_CLASS_DEVICE,
  FALX_CLASS_CONTEXT,
  FALX_CLASS_QUEUE,
  FALX_CLASS_EVENT,
  FALX_CLASS_BUFFER,
  FALX_CLASS_KERNEL,
  FALX_CLASS_BUNDLE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_class falx_class;
#else
typedef uint32_t falx_class;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What is passed to a kernel.
enum falx_argument
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The `size` bytes at `value`.
  FALX_ARGUMENT_BYTES,
  // `value` itself, which may point into USM.
  FALX_ARGUMENT_POINTER,
  // The buffer of the `falx_accessor` that `value` is.
  FALX_ARGUMENT_ACCESSOR,
  // `size` bytes of local memory.
  FALX_ARGUMENT_LOCAL,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_argument falx_argument;
#else
typedef uint32_t falx_argument;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// `sycl::usm::alloc`.
enum falx_usm_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  FALX_USM_HOST,
  FALX_USM_DEVICE,
  FALX_USM_SHARED,
  FALX_USM_UNKNOWN,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_usm_kind falx_usm_kind;
#else
typedef uint32_t falx_usm_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a `falx_stream_record` holds.
enum falx_stream_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The first `size` bytes of `value`, at most 16, are text that starts an operand.
  FALX_STREAM_TEXT,
  // More text of the same operand.
  FALX_STREAM_MORE_TEXT,
  // `value[0]` is a sign-extended integer of `size` bytes.
  FALX_STREAM_SIGNED,
  // `value[0]` is an unsigned integer.
  FALX_STREAM_UNSIGNED,
  // `value[0]` has the bits of a `float` if `size` is 4, and of a `double` if it is 8.
  FALX_STREAM_FLOAT,
  // `value[0]` is an address.
  FALX_STREAM_POINTER,
  // `value[0]` is a `sycl::stream_manipulator`.
  FALX_STREAM_MANIPULATOR,
  // `value[0]` is the argument of `setprecision`.
  FALX_STREAM_PRECISION,
  // `value[0]` is the argument of `setw`.
  FALX_STREAM_WIDTH,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum falx_stream_kind falx_stream_kind;
#else
typedef uint32_t falx_stream_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Asynchronous errors that have been taken from a queue.
typedef struct falx_async_errors falx_async_errors;

// A failure: a `sycl::errc` and a message.
typedef struct falx_error falx_error;

// A command group that is being built. Its queue must outlive it.
typedef struct falx_group falx_group;

// A kernel object.
typedef struct falx_kernel falx_kernel;

// A queue. The references that callers hold are counted apart from those of its commands.
typedef struct falx_queue falx_queue;

// Something of the caller's that the runtime keeps. All zeros means nothing. A function that takes
// one owns it from then on, even if it fails.
typedef struct falx_object {
  // What callbacks are given.
  void *data;
  // Called once, on any thread, unless `module` has been unloaded by then. It may be null.
  void (*drop)(void *data);
  // `&__falx_module` of the code that the callbacks are in.
  const void *module;
} falx_object;

// Describes a new buffer.
typedef struct falx_buffer_desc {
  // The number of elements, as in `falx_box`.
  size_t range[3];
  // The size of an element in bytes.
  size_t element_size;
  // The alignment of an element.
  size_t element_align;
  // What `host` is. A null `host` counts as `FALX_HOST_NONE`.
  falx_host_memory host_kind;
  // `property::buffer::use_host_ptr`: the host works in `host` even if nothing is written back.
  bool use_host_ptr;
  // The host memory.
  void *host;
  // Dropped when nothing uses the buffer's memory any more: a `shared_ptr`, an allocator,
  // properties.
  struct falx_object owner;
  // `property::buffer::use_mutex`, or null: locks or unlocks the mutex, given `owner.data`.
  void (*set_locked)(void *owner, bool locked);
  // `property::buffer::context_bound`, or null. Use in any other context but its platform's
  // default one is `errc::invalid`.
  const falx_context *bound_context;
} falx_buffer_desc;

// The format of an image, and where its pixels lie in the bytes of its buffer.
typedef struct falx_image_layout {
  // A `sycl::image_format`.
  uint32_t format;
  // How many dimensions it has.
  uint32_t dimensions;
  // The number of pixels. The first dimension varies fastest, and an unused one has 1.
  size_t range[3];
  // The distance in bytes from a pixel to the next. An unused dimension has 0.
  size_t steps[3];
} falx_image_layout;

// The extent of a buffer, or a part of it, in elements and in SYCL's order of dimensions. Unused
// dimensions come last, with a range of 1 and an offset of 0.
typedef struct falx_box {
  // The first element.
  size_t offset[3];
  // The number of elements.
  size_t range[3];
} falx_box;

// Says which bundle is wanted.
typedef struct falx_bundle_desc {
  // Its context.
  const falx_context *context;
  // Its state.
  falx_bundle_state state;
  // Whether it is for every kernel that suits one of the devices, instead of for `kernels`.
  bool all_kernels;
  // Its devices. It is `errc::invalid` if there is none, or one is not in the context.
  const falx_device *const *devices;
  // How many `devices` there are.
  size_t device_count;
  // Its kernels.
  const falx_kernel_id *const *kernels;
  // How many `kernels` there are.
  size_t kernel_count;
} falx_bundle_desc;

// The answer to an information query. It lives as long as the object that was asked.
typedef struct falx_info {
  // A number, a `bool` or an enumerator is one element; a list of them is any number.
  const uint64_t *numbers;
  // How many `numbers` there are.
  size_t count;
  // A string, or a list of strings with a space between them. It is never null.
  const char *text;
} falx_info;

// Describes a kernel launch. Sizes are by axis: axis 0 is the last SYCL dimension, and unused axes
// are 1.
typedef struct falx_launch {
  // The value of `__falx_kernel`.
  const void *kernel;
  // The closure: either what `falx_group_capture` gave, or bytes that are copied at once.
  const void *closure;
  // The number of work-items. If one is zero, nothing runs but dependencies still hold.
  size_t global[3];
  // The size of a work-group. Only nd-range kernels read it.
  size_t local[3];
  // The size of `__falx_scratch()`, or zero.
  size_t scratch_bytes;
} falx_launch;

// Describes an operation on USM or plain host memory.
typedef struct falx_memory_op {
  // What to do.
  falx_memory_op_kind kind;
  // The advice of `FALX_MEMORY_ADVISE`.
  int32_t advice;
  // The memory that is written, prefetched or advised on.
  void *target;
  // What is copied, or the pattern.
  const void *source;
  // The number of bytes at `target`.
  size_t size;
  // The size of the pattern; 1 for `memset`.
  size_t pattern_size;
} falx_memory_op;

// How to lay out a reduction over a range as an nd-range kernel.
typedef struct falx_reduction_shape {
  // The size of a work-group: a power of two.
  size_t group_size;
  // The number of work-groups: at least 1.
  size_t groups;
  // Whether each work-group should take one contiguous chunk of the range, rather than stride
  // over all of it.
  bool contiguous;
} falx_reduction_shape;

// The memory of a `sycl::stream`: this header, and then `capacity` of `falx_stream_record`. A
// kernel adds to `cursor` atomically, and writes the records whose indices are below `capacity`.
typedef struct falx_stream {
  // How many records have been asked for.
  uint64_t cursor;
  // How many records fit.
  uint64_t capacity;
} falx_stream;

// One operand or manipulator that a work-item gave to a `sycl::stream`. Kernels keep no formatting
// state: the runtime applies each work-item's manipulators in order.
typedef struct falx_stream_record {
  // The work-item's global linear id.
  uint64_t item;
  // A `falx_stream_kind`.
  uint32_t kind;
  // A size in bytes, as `kind` says.
  uint32_t size;
  // The value, as `kind` says.
  uint64_t value[2];
} falx_stream_record;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a buffer.
struct falx_error *falx_buffer_create(const struct falx_buffer_desc *desc,
                                      const falx_buffer **buffer);

// Says that the bytes of a new buffer are the pixels of an image, so that its native objects are
// images.
struct falx_error *falx_buffer_set_image(const falx_buffer *buffer,
                                         const struct falx_image_layout *layout);

// Makes a sub-buffer. It is `errc::invalid` if the part is out of bounds or not contiguous, or if
// `parent` is a sub-buffer.
struct falx_error *falx_buffer_create_sub(const falx_buffer *parent,
                                          const struct falx_box *part,
                                          const falx_buffer **buffer);

// Views the same bytes as other elements. `range` has three numbers. A different total size is
// `errc::invalid`.
struct falx_error *falx_buffer_reinterpret(const falx_buffer *source,
                                           const size_t *range,
                                           size_t element_size,
                                           const falx_buffer **buffer);

// Adds a reference.
void falx_buffer_retain(const falx_buffer *buffer);

// Drops a reference. The last one to a buffer, its views and its host accessors waits and writes
// back, if there is borrowed memory or final data.
void falx_buffer_release(const falx_buffer *buffer);

// Whether it is a sub-buffer, or a view of one.
bool falx_buffer_is_sub(const falx_buffer *buffer);

// A number that is the same for a buffer and its reinterpreted views, and for no other. Null has 0.
size_t falx_buffer_identity(const falx_buffer *buffer);

// The `data` of the buffer's `owner`.
void *falx_buffer_owner(const falx_buffer *buffer);

// Replaces where the contents go in the end: `write` is given `destination.data` and the bytes of
// this view, if anything could have written to the buffer. A null `write` means nowhere.
void falx_buffer_set_final_data(const falx_buffer *buffer,
                                struct falx_object destination,
                                void (*write)(void *destination, const void *contents, size_t size));

// The same for plain memory at `address`, which is not null. It gets the contents even if `module`,
// the caller's, has been unloaded by then, unless it is a part of that.
void falx_buffer_set_final_address(const falx_buffer *buffer, void *address, const void *module);

// Turns writing back, to borrowed memory or to final data, on or off.
void falx_buffer_set_write_back(const falx_buffer *buffer, bool write_back);

// Makes an accessor to `part` of a buffer, or to all of it given null; out of bounds is
// `errc::invalid`. `mode` has `FALX_ACCESS_*` bits. With a `group` it is required there; without
// one it is a placeholder or a host accessor. `address` gets the address of the buffer's first
// element, with no regard to `part`'s offset; null for `FALX_TARGET_DEVICE`. Only a host accessor
// delays the buffer's write-back.
struct falx_error *falx_accessor_create(const falx_buffer *buffer,
                                        const struct falx_box *part,
                                        uint32_t mode,
                                        falx_access_target target,
                                        struct falx_group *group,
                                        const falx_accessor **accessor,
                                        void **address);

// Adds a reference for a copy of the C++ accessor, whose data pointer is at `address_field`. If
// that lies in the closure that this thread is capturing, the address of the buffer's first
// element is written there before the command runs. Moves must call this too.
void falx_accessor_retain(const falx_accessor *accessor, void *address_field);

// Drops a reference.
void falx_accessor_release(const falx_accessor *accessor);

// The address of the buffer's first element, for a `FALX_TARGET_DEVICE` accessor that a host task
// has required but holds outside its closure. It is null if no host task has.
void *falx_accessor_task_address(const falx_accessor *accessor);

// Notes a copy of a local accessor at `copy`. In the closure of a kernel without work-groups, that
// makes the launch `errc::kernel_argument`.
void falx_local_accessor_copied(const void *copy);

// Answers `sycl::has_kernel_bundle`.
struct falx_error *falx_bundle_exists(const struct falx_bundle_desc *desc, bool *exists);

// Makes a bundle of the program's kernels. An executable one is compiled now.
struct falx_error *falx_bundle_get(const struct falx_bundle_desc *desc, const falx_bundle **bundle);

// Makes a bundle of `count` native programs, which are compiled and linked as far as its state, or
// if `are_kernels` is set, an executable one of native kernels. The description's own kernels do
// not count.
struct falx_error *falx_native_make_bundle(uint32_t backend,
                                           const struct falx_bundle_desc *desc,
                                           bool are_kernels,
                                           const size_t *handles,
                                           size_t count,
                                           const falx_bundle **bundle);

// Joins bundles, and compiles or links them as far as `state`. The result is for `devices`, or
// if `all_devices` is set, for those that the bundles have in common.
struct falx_error *falx_bundle_combine(const falx_bundle *const *bundles,
                                       size_t bundle_count,
                                       falx_bundle_state state,
                                       bool all_devices,
                                       const falx_device *const *devices,
                                       size_t device_count,
                                       const falx_bundle **bundle);

// Adds a reference.
void falx_bundle_retain(const falx_bundle *bundle);

// Drops a reference.
void falx_bundle_release(const falx_bundle *bundle);

// Whether two bundles have the same context, devices and images.
bool falx_bundle_equal(const falx_bundle *one, const falx_bundle *other);

// Lends the bundle's context.
const falx_context *falx_bundle_context(const falx_bundle *bundle);

// Lists the bundle's devices, and returns their number.
size_t falx_bundle_devices(const falx_bundle *bundle, const falx_device **devices, size_t capacity);

// Lends the bundle's kernels, each of which is one device image.
const falx_kernel_id *const *falx_bundle_kernels(const falx_bundle *bundle);

// Whether the bundle has neither a kernel nor a native program.
bool falx_bundle_is_empty(const falx_bundle *bundle);

// The number of the bundle's kernels.
size_t falx_bundle_size(const falx_bundle *bundle);

// Whether a kernel of the bundle reads the specialization constant `identity`, or given null, any.
bool falx_bundle_reads_constant(const falx_bundle *bundle, const char *identity);

// Sets a specialization constant in an input bundle.
struct falx_error *falx_bundle_set_constant(const falx_bundle *bundle,
                                            const char *identity,
                                            const void *value,
                                            size_t size);

// Overwrites `value` if the specialization constant has been set.
void falx_bundle_get_constant(const falx_bundle *bundle,
                              const char *identity,
                              void *value,
                              size_t size);

// Has the group's kernel come from an executable bundle. It is `errc::invalid` if that has another
// context than the queue, or if the group has set a specialization constant.
struct falx_error *falx_group_use_bundle(struct falx_group *group, const falx_bundle *bundle);

// Sets a specialization constant for the kernel that the group goes on to launch. With a bundle
// that is `errc::invalid`.
struct falx_error *falx_group_set_constant(struct falx_group *group,
                                           const char *identity,
                                           const void *value,
                                           size_t size);

// Overwrites `value` if the group has set the specialization constant. With a bundle that is
// `errc::invalid`.
struct falx_error *falx_group_get_constant(struct falx_group *group,
                                           const char *identity,
                                           void *value,
                                           size_t size);

// Lists the platforms that have a visible device. This opens every back end that
// `ONEAPI_DEVICE_SELECTOR` allows.
struct falx_error *falx_platforms(const falx_platform **platforms, size_t capacity, size_t *count);

// The back end: 0 for the CPU, 1 for CUDA, 2 for OpenCL, 3 for liboffload and 4 for Vulkan.
uint32_t falx_platform_backend(const falx_platform *platform);

// Answers `info::platform::KEY`.
struct falx_error *falx_platform_info(const falx_platform *platform,
                                      const char *key,
                                      struct falx_info *info);

// Lists the visible devices of an `info::device_type`, on one platform or, given null, on all.
// `automatic` is each platform's best device, and the best of those comes first.
struct falx_error *falx_devices(const falx_platform *platform,
                                uint32_t device_type,
                                const falx_device **devices,
                                size_t capacity,
                                size_t *count);

// Picks the best device that has all the `required` aspects and none of the `denied` ones, each a
// mask of `1 << aspect`. It opens only back ends that could win. Without a match it is
// `errc::runtime`.
struct falx_error *falx_device_select(falx_selector selector,
                                      uint64_t required,
                                      uint64_t denied,
                                      const falx_device **device);

// The score that a built-in selector gives a device; negative if it rejects it.
int32_t falx_device_score(const falx_device *device, falx_selector selector);

// The score that `ext::oneapi::filter_selector` gives a device for these `filters`; negative if it
// rejects it. A null `device` only checks them. Bad ones are `errc::runtime`.
struct falx_error *falx_device_filter_score(const falx_device *device,
                                            const char *filters,
                                            int32_t *score);

// Gives how many bytes of the device's memory are free. It needs `aspect::ext_intel_free_memory`.
struct falx_error *falx_device_free_memory(const falx_device *device, uint64_t *bytes);

// Says whether the device could reach the device USM of `peer`, with `atomics` if those are asked for.
struct falx_error *falx_device_can_access_peer(const falx_device *device,
                                               const falx_device *peer,
                                               bool atomics,
                                               bool *can);

// Lets the device reach the device USM of `peer`, or no longer. Asking for what already holds is
// `errc::invalid`, and for what cannot be `errc::feature_not_supported`.
struct falx_error *falx_device_set_peer_access(const falx_device *device,
                                               const falx_device *peer,
                                               bool enabled);

// The device's platform.
const falx_platform *falx_device_platform(const falx_device *device);

// The device's aspects, as a mask of `1 << aspect`.
uint64_t falx_device_aspects(const falx_device *device);

// Answers `info::device::KEY`, for every descriptor but `platform`. `max_work_item_sizes` has
// three numbers, by axis. `parent_device` is `errc::invalid`, as no device has one. The extensions'
// keys are `architecture` (as in kernels), `uuid` (16 numbers), `pci_address`,
// `memory_clock_rate` and `memory_bus_width`.
struct falx_error *falx_device_info(const falx_device *device,
                                    const char *key,
                                    struct falx_info *info);

// Makes a context for one or more devices of one platform. `handler` is its asynchronous handler,
// if any.
struct falx_error *falx_context_create(const falx_device *const *devices,
                                       size_t count,
                                       struct falx_object handler,
                                       const falx_context **context);

// Lends the platform's default context, which holds all its devices and lives as long as the
// process.
const falx_context *falx_context_default(const falx_platform *platform);

// Adds a reference.
void falx_context_retain(const falx_context *context);

// Drops a reference.
void falx_context_release(const falx_context *context);

// Lists the context's devices, and returns their number.
size_t falx_context_devices(const falx_context *context,
                            const falx_device **devices,
                            size_t capacity);

// Answers `info::context::KEY`, for the four `atomic_*_capabilities`.
struct falx_error *falx_context_info(const falx_context *context,
                                     const char *key,
                                     struct falx_info *info);

// Says that the device image at `image` knows the `device_global` at `object` as `identity`. A
// unit's guard calls this for each of its variables, with `index` counting from 0.
void falx_device_global_announce(const void *image,
                                 uint32_t index,
                                 const char *identity,
                                 void *object,
                                 size_t size,
                                 size_t align);

// Gives the device USM that holds the `device_global` at `object` for the queue's device and
// context. It starts as a copy of the object, whose first byte is the runtime's and starts as 0.
struct falx_error *falx_device_global_instance(const struct falx_queue *queue,
                                               void *object,
                                               size_t size,
                                               size_t align,
                                               void **instance);

// The error's `sycl::errc`.
int32_t falx_error_code(const struct falx_error *error);

// The error's message, which lives as long as the error.
const char *falx_error_message(const struct falx_error *error);

// The `data` of what a host task threw, or null if the error is the runtime's own.
void *falx_error_payload(const struct falx_error *error);

// Frees an error.
void falx_error_free(struct falx_error *error);

// The `data` of the handler that these errors are for: the queue's, or else its context's. Null
// means the default handler.
void *falx_async_errors_handler(const struct falx_async_errors *errors);

// Lends the context that the errors arose in.
const falx_context *falx_async_errors_context(const struct falx_async_errors *errors);

// Lends the error at `index`, or gives null past the last.
const struct falx_error *falx_async_errors_get(const struct falx_async_errors *errors,
                                               size_t index);

// Frees the errors.
void falx_async_errors_free(struct falx_async_errors *errors);

// Lends the runtime a module's virtual table for `sycl::sycl_category()`, and returns the one
// category of all modules whose tables have this `layout`. That is null only as Windows ends the
// process.
const void *falx_error_category_lend(uint32_t layout, const void *table);

// Takes the table back, before its module is unloaded.
void falx_error_category_take_back(uint32_t layout, const void *table);

// Makes an event that is complete. Every function also takes null as such an event.
const falx_event *falx_event_create(void);

// Adds a reference.
void falx_event_retain(const falx_event *event);

// Drops a reference.
void falx_event_release(const falx_event *event);

// The back end of the event's queue, as for `falx_platform_backend`.
uint32_t falx_event_backend(const falx_event *event);

// The event's `info::event_command_status`.
uint32_t falx_event_status(const falx_event *event);

// Waits for the event's command.
struct falx_error *falx_event_wait(const falx_event *event);

// As `falx_queue_take_errors`, for one queue that has errors among the event's own and those of
// the events that it depends on. Call it until it gives null.
struct falx_async_errors *falx_event_take_errors(const falx_event *event);

// Gives the time in nanoseconds of the command's submission (0), start (1) or end (2), and waits
// until that is known. Without `FALX_QUEUE_PROFILING` it is `errc::invalid`.
struct falx_error *falx_event_profile(const falx_event *event,
                                      uint32_t moment,
                                      uint64_t *nanoseconds);

// Lists the unfinished events that this one waits for directly, and returns their number, which
// never grows. Each one written is a reference.
size_t falx_event_wait_list(const falx_event *event, const falx_event **events, size_t capacity);

// Makes a graph. A null `context` means the default one, and `flags` are `FALX_GRAPH_*` bits.
struct falx_error *falx_graph_create(const falx_context *context,
                                     const falx_device *device,
                                     uint32_t flags,
                                     const falx_graph **graph);

// Adds a reference.
void falx_graph_retain(const falx_graph *graph);

// Drops a reference. The last one ends the graph's recording.
void falx_graph_release(const falx_graph *graph);

// A number that no other graph of the process has, and that is larger for each new one.
uint64_t falx_graph_id(const falx_graph *graph);

// Gives a queue for the graph's device and context, on which to make groups for `falx_graph_add`.
const struct falx_queue *falx_graph_builder(const falx_graph *graph);

// Adds a group as a node and frees it, even on failure. The node follows those that `after` stands
// for, which is zero or from `falx_node_set`, and with `after_leaves` all that nothing follows yet.
struct falx_error *falx_graph_add(const falx_graph *graph,
                                  struct falx_group *group,
                                  uint64_t after,
                                  bool after_leaves,
                                  const falx_node **node);

// Makes `to` follow `from`.
struct falx_error *falx_graph_make_edge(const falx_graph *graph,
                                        const falx_node *from,
                                        const falx_node *to);

// Has a queue record to the graph.
struct falx_error *falx_graph_begin_recording(const falx_graph *graph,
                                              const struct falx_queue *queue);

// Has a queue, or given null all that record to the graph, run its commands again.
struct falx_error *falx_graph_end_recording(const falx_graph *graph,
                                            const struct falx_queue *queue);

// Gives the graph that a queue is recording to, or null.
const falx_graph *falx_queue_graph(const struct falx_queue *queue);

// Lists the graph's nodes, or only its `roots`, oldest first. Each one written is a reference.
size_t falx_graph_nodes(const falx_graph *graph,
                        bool roots,
                        const falx_node **nodes,
                        size_t capacity);

// Describes the graph in a file whose name ends in `.dot`.
struct falx_error *falx_graph_print(const falx_graph *graph, const char *path, bool verbose);

// Makes an executable graph of the nodes so far. `flags` are `FALX_GRAPH_*` bits.
struct falx_error *falx_graph_finalize(const falx_graph *graph,
                                       uint32_t flags,
                                       const falx_executable **executable);

// Adds a reference.
void falx_node_retain(const falx_node *node);

// Drops a reference.
void falx_node_release(const falx_node *node);

// The node's `node_type`.
uint32_t falx_node_type(const falx_node *node);

// Lists the node's direct `successors`, or else its predecessors. Each one written is a reference.
size_t falx_node_neighbours(const falx_node *node,
                            bool successors,
                            const falx_node **nodes,
                            size_t capacity);

// Gives a number that stands for some nodes for as long as their graph lives.
uint64_t falx_node_set(const falx_node *const *nodes, size_t count);

// Gives the node of an event from a recording queue. Any other event is `errc::invalid`.
struct falx_error *falx_event_node(const falx_event *event, const falx_node **node);

// Gives `errc::invalid` for the event of a node, which has no status.
struct falx_error *falx_event_check_runs(const falx_event *event);

// Adds a reference.
void falx_executable_retain(const falx_executable *executable);

// Drops a reference, without waiting for the graph's runs.
void falx_executable_release(const falx_executable *executable);

// Has later runs do what `source` holds now. It needs `FALX_GRAPH_UPDATABLE`.
struct falx_error *falx_executable_update(const falx_executable *executable,
                                          const falx_graph *source);

// Sets the action to a run of a graph.
struct falx_error *falx_group_graph(struct falx_group *group, const falx_executable *executable);

// Starts a command group, which one thread uses and then submits or discards. It takes at most one
// action; a second is `errc::invalid`.
struct falx_group *falx_group_create(const struct falx_queue *queue);

// Submits the group and frees it, even on failure. `event` may be null.
struct falx_error *falx_group_submit(struct falx_group *group, const falx_event **event);

// Frees a group without submitting it.
void falx_group_discard(struct falx_group *group);

// Makes the command wait for an event.
void falx_group_depend(struct falx_group *group, const falx_event *event);

// Makes the command require an accessor. Doing so again, or given null, does nothing.
struct falx_error *falx_group_require(struct falx_group *group, const falx_accessor *accessor);

// Reserves local memory for `count` elements, and returns its offset from `__falx_local_memory()`.
// The launch checks the total.
size_t falx_group_local_memory(struct falx_group *group,
                               size_t count,
                               size_t element_size,
                               size_t align);

// Keeps an object, such as a `shared_ptr`, until the command ends.
void falx_group_keep(struct falx_group *group, struct falx_object object);

// Gives storage for the closure, into which the caller then copy-constructs it. The capture lasts
// until `falx_group_launch` or `falx_group_host_task`, or, if the constructor throws, until the
// group is discarded.
struct falx_error *falx_group_capture(struct falx_group *group,
                                      size_t size,
                                      size_t align,
                                      void **storage);

// Sets the action to a kernel, which is compiled now if need be. `destroy`, unless null, is called
// on the captured closure when the command ends or is refused. A bad work-group size is
// `errc::nd_range`, too much local memory is `errc::memory_allocation`, and too large a closure or
// an accessor that is not required is `errc::kernel_argument`.
struct falx_error *falx_group_launch(struct falx_group *group,
                                     const struct falx_launch *launch,
                                     void (*destroy)(void *closure));

// Sets the action to a host task, whose closure has been captured. `run` catches everything, and
// stores what it caught in `thrown`. `destroy` is as for a kernel, and `module` is
// `&__falx_module`.
struct falx_error *falx_group_host_task(struct falx_group *group,
                                        void (*run)(void *closure, struct falx_object *thrown),
                                        void (*destroy)(void *closure),
                                        const void *module);

// Makes it a barrier, which all later commands of its queue follow. With `follows_all` it follows
// all earlier ones.
struct falx_error *falx_group_barrier(struct falx_group *group, bool follows_all);

// Sets the action to a memory operation.
struct falx_error *falx_group_memory_op(struct falx_group *group, const struct falx_memory_op *op);

// Sets the action to a copy of all that the source accessor covers, or of enough to fill the
// target accessor. Each side is an accessor or, if that is null, contiguous memory. Too small a
// target accessor is `errc::invalid`.
struct falx_error *falx_group_copy(struct falx_group *group,
                                   const falx_accessor *target_accessor,
                                   void *target,
                                   const falx_accessor *source_accessor,
                                   const void *source);

// Sets the action to filling what an accessor covers with one element, which is copied at once.
struct falx_error *falx_group_fill(struct falx_group *group,
                                   const falx_accessor *accessor,
                                   const void *element);

// Sets the action to bringing the host memory of an accessor's buffer up to date.
struct falx_error *falx_group_update_host(struct falx_group *group, const falx_accessor *accessor);

// Lists the native objects of an `object` of a class: any number for an event, a buffer or a
// bundle, and otherwise one.
//
// Each one written is a reference, if the back end's API counts them. An object of
// another back end is `errc::backend_mismatch`, here and in the functions below.
struct falx_error *falx_native_get(uint32_t backend,
                                   falx_class object_class,
                                   const void *object,
                                   size_t *handles,
                                   size_t capacity,
                                   size_t *count);

// Finds the visible device that has a native `handle`, or with `FALX_CLASS_PLATFORM` the first
// one on that native platform.
struct falx_error *falx_native_find_device(uint32_t backend,
                                           falx_class object_class,
                                           size_t handle,
                                           const falx_device **device);

// Makes a context from a native one.
struct falx_error *falx_native_make_context(uint32_t backend,
                                            size_t handle,
                                            struct falx_object handler,
                                            const falx_context **context);

// Makes a queue from a native one.
struct falx_error *falx_native_make_queue(uint32_t backend,
                                          size_t handle,
                                          const falx_context *context,
                                          struct falx_object handler,
                                          const struct falx_queue **queue);

// Makes an event that completes when `count` native ones have.
struct falx_error *falx_native_make_event(uint32_t backend,
                                          const size_t *handles,
                                          size_t count,
                                          const falx_context *context,
                                          const falx_event **event);

// Makes a one-dimensional buffer from native memory that is ready when `available` completes, and
// gives the number of its elements.
struct falx_error *falx_native_make_buffer(uint32_t backend,
                                           size_t handle,
                                           const falx_context *context,
                                           size_t element_size,
                                           size_t element_align,
                                           const falx_event *available,
                                           const falx_buffer **buffer,
                                           size_t *count);

// The same for a native image, which must have so many `dimensions`. The buffer's bytes are its
// pixels.
struct falx_error *falx_native_make_image(uint32_t backend,
                                          size_t handle,
                                          const falx_context *context,
                                          uint32_t dimensions,
                                          const falx_event *available,
                                          const falx_buffer **buffer,
                                          struct falx_image_layout *layout);

// As `falx_group_host_task`, for a task that takes an `interop_handle`. Its device accessors have
// their data on the device, and it ends when the native queue has done what it put there. `ticket`
// stands for it in `falx_native_in_task`.
struct falx_error *falx_group_interop_task(struct falx_group *group,
                                           void (*run)(void *closure,
                                                       uint32_t ticket,
                                                       struct falx_object *thrown),
                                           void (*destroy)(void *closure),
                                           const void *module);

// The same for a task that only puts work into the native queue. It may be called before its
// dependencies have finished, which that work then follows, and the host does not wait for it.
struct falx_error *falx_group_native_command(struct falx_group *group,
                                             void (*run)(void *closure,
                                                         uint32_t ticket,
                                                         struct falx_object *thrown),
                                             void (*destroy)(void *closure),
                                             const void *module);

// Lends, until a running task ends, its native device, context or queue, or with
// `FALX_CLASS_BUFFER` the memory of one of its accessors. `task_backend` is that of its queue.
struct falx_error *falx_native_in_task(uint32_t backend,
                                       uint32_t task_backend,
                                       uint32_t ticket,
                                       falx_class object_class,
                                       const falx_accessor *accessor,
                                       size_t *handle);

// Makes a kernel from a native one.
struct falx_error *falx_native_make_kernel(uint32_t backend,
                                           size_t handle,
                                           const falx_context *context,
                                           const struct falx_kernel **kernel);

// Gives a kernel of an executable bundle. One that is not in it is `errc::invalid`.
struct falx_error *falx_bundle_kernel(const falx_bundle *bundle,
                                      const falx_kernel_id *id,
                                      const struct falx_kernel **kernel);

// Gives the bundle that a kernel is in.
struct falx_error *falx_kernel_bundle(const struct falx_kernel *kernel, const falx_bundle **bundle);

// Adds a reference.
void falx_kernel_retain(const struct falx_kernel *kernel);

// Drops a reference.
void falx_kernel_release(const struct falx_kernel *kernel);

// Lends the kernel's context.
const falx_context *falx_kernel_context(const struct falx_kernel *kernel);

// Answers `info::kernel::KEY` or, given a device, `info::kernel_device_specific::KEY`.
struct falx_error *falx_kernel_info(const struct falx_kernel *kernel,
                                    const falx_device *device,
                                    const char *key,
                                    struct falx_info *info);

// Sets an argument for `falx_group_launch_kernel`. It replaces an earlier one with that index.
struct falx_error *falx_group_set_argument(struct falx_group *group,
                                           int32_t index,
                                           falx_argument kind,
                                           const void *value,
                                           size_t size);

// Sets the action to a launch of a kernel object. Each array has three sizes by axis, as in
// `falx_launch`. With a null `local` the driver chooses the work-groups.
struct falx_error *falx_group_launch_kernel(struct falx_group *group,
                                            const struct falx_kernel *kernel,
                                            uint32_t dimensions,
                                            const size_t *offset,
                                            const size_t *global,
                                            const size_t *local);

// Finds the kernel whose `__falx_kernel_id` is `identity`. If no loaded image holds it, that is
// `errc::runtime`.
struct falx_error *falx_kernel_id_find(const char *identity, const falx_kernel_id **id);

// Lists the kernels of all loaded images, and returns their number.
size_t falx_kernel_ids(const falx_kernel_id **ids, size_t capacity);

// The kernel's name, for people.
const char *falx_kernel_id_name(const falx_kernel_id *id);

// Whether a loaded image holds the kernel, and the device has all that it uses.
bool falx_kernel_id_is_compatible(const falx_kernel_id *id, const falx_device *device);

// Settles the work-group size that a hierarchical kernel shows to its user. `kernel` is the value
// of `__falx_kernel`, and `size` has three numbers, by axis. If `is_given`, they are checked as a
// launch's are; otherwise they become the size that the kernel requires, or ones.
struct falx_error *falx_logical_group_size(const void *kernel,
                                           const falx_device *device,
                                           bool is_given,
                                           size_t *size);

// Registers a translation unit (`falx_image::abi::Unit`). Its guard calls this before the
// constructors of its program or library.
void falx_unit_open(const void *unit);

// Finishes or cancels the commands that would run the code of the unit's program or library, and
// unregisters the unit. Its guard calls this after the destructors.
void falx_unit_close(const void *unit);

// Says that host code has called `builtin`, which works only in kernels, and aborts.
void falx_device_only(const char *builtin);

// Makes a queue. A null `context` means the default one. `flags` are `FALX_QUEUE_*` bits, and
// `handler` is its asynchronous handler, if any.
struct falx_error *falx_queue_create(const falx_context *context,
                                     const falx_device *device,
                                     uint32_t flags,
                                     struct falx_object handler,
                                     const struct falx_queue **queue);

// Adds a reference.
void falx_queue_retain(const struct falx_queue *queue);

// Drops a reference, without waiting. The last one may return errors that the caller must deliver;
// otherwise it returns null.
struct falx_async_errors *falx_queue_release(const struct falx_queue *queue);

// The same. Errors that arise when the queue and all its events have gone are given to `deliver`,
// which is in `module` and must free them. It is called on any thread, and before the command that
// failed counts as finished. Without it they are printed.
struct falx_async_errors *falx_queue_release_to(const struct falx_queue *queue,
                                                void (*deliver)(struct falx_async_errors *errors),
                                                const void *module);

// Lends the queue's context.
const falx_context *falx_queue_context(const struct falx_queue *queue);

// The queue's device.
const falx_device *falx_queue_device(const struct falx_queue *queue);

// The flags that the queue was made with.
uint32_t falx_queue_flags(const struct falx_queue *queue);

// Whether every command of the queue has finished.
bool falx_queue_is_empty(const struct falx_queue *queue);

// Waits for the commands that have been submitted so far.
struct falx_error *falx_queue_wait(const struct falx_queue *queue);

// Takes the queue's asynchronous errors, for the caller to deliver; null if there are none. Each
// error is given out once.
struct falx_async_errors *falx_queue_take_errors(const struct falx_queue *queue);

// Submits a kernel whose closure is trivially copyable, without a command group. `event` may be
// null.
struct falx_error *falx_queue_launch(const struct falx_queue *queue,
                                     const struct falx_launch *launch,
                                     const falx_event *const *after,
                                     size_t after_count,
                                     const falx_event **event);

// Submits a memory operation without a command group. `event` may be null.
struct falx_error *falx_queue_memory_op(const struct falx_queue *queue,
                                        const struct falx_memory_op *op,
                                        const falx_event *const *after,
                                        size_t after_count,
                                        const falx_event **event);

// Lays out a reduction over `items` work-items, each of which needs `local_bytes_per_item` of
// local memory.
struct falx_reduction_shape falx_queue_reduction_shape(const struct falx_queue *queue,
                                                       size_t items,
                                                       size_t local_bytes_per_item);

// Makes the memory of a `sycl::stream` of `size` characters, which kernels reach at the address
// given. It is printed and freed when the command ends.
struct falx_error *falx_group_stream(struct falx_group *group,
                                     size_t size,
                                     struct falx_stream **stream);

// Allocates USM, aligned to `align` or, if that is less, to 256 bytes. `device` is null for host
// memory. It gives null if `size` is zero, `align` is neither zero nor a power of two, or memory
// is short. A device outside the context or without the aspect is an error.
struct falx_error *falx_usm_allocate(const falx_context *context,
                                     const falx_device *device,
                                     falx_usm_kind kind,
                                     size_t size,
                                     size_t align,
                                     void **pointer);

// Frees USM once the commands so far have ended, without waiting for them. Null is ignored, and any
// other pointer that starts no allocation is `errc::invalid`.
struct falx_error *falx_usm_free(const falx_context *context, void *pointer);

// The kind of the context's allocation that `pointer` points into.
falx_usm_kind falx_usm_pointer_kind(const falx_context *context, const void *pointer);

// The device of that allocation; for host memory, the context's first. Without one it is
// `errc::invalid`.
struct falx_error *falx_usm_pointer_device(const falx_context *context,
                                           const void *pointer,
                                           const falx_device **device);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
