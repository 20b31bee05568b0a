// Platforms, devices, selectors, contexts, information queries and kernel ids.
#include <CL/sycl.hpp>

#include <unordered_set>

#include "check.hpp"

namespace info = sycl::info;
using sycl::aspect;
using sycl::errc;

static_assert(SYCL_LANGUAGE_VERSION == 202012L && SYCL_IMPLEMENTATION_FALX &&
              __SYCL_SINGLE_SOURCE__);
static_assert(std::is_same_v<cl::sycl::queue, sycl::queue>);

template <class T> bool contains(const std::vector<T> &list, const T &value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

TEST_CASE("every device is listed by its platform, once") {
  std::unordered_set<sycl::device> seen;
  for (const sycl::platform &platform : sycl::platform::get_platforms()) {
    CHECK(!platform.get_info<info::platform::name>().empty());
    CHECK(!platform.get_info<info::platform::vendor>().empty());
    CHECK(!platform.get_info<info::platform::version>().empty());
    CHECK_EQ(platform.get_info<info::platform::profile>(), "FULL_PROFILE");
    CHECK(!platform.has_extension("cl_no_such_thing"));
    for (const sycl::device &device : platform.get_devices()) {
      CHECK(seen.insert(device).second);
      CHECK(device.get_platform() == platform);
      CHECK(device.get_backend() == platform.get_backend());
      CHECK(contains(platform.get_devices(device.get_info<info::device::device_type>()), device));
    }
  }
  CHECK_EQ(seen.size(), sycl::device::get_devices().size());
  CHECK_EQ(seen.count(sycl::device()), 1);
  CHECK(sycl::platform() == sycl::device().get_platform());
  CHECK(sycl::device::get_devices(info::device_type::custom).empty());
}

template <class Object, class Param, class = void> constexpr bool answers = false;
template <class Object, class Param>
constexpr bool
    answers<Object, Param, decltype(void(std::declval<Object>().template get_info<Param>()))> =
        true;
static_assert(answers<sycl::device, info::device::name> &&
              !answers<sycl::queue, info::device::name>);

TEST_CASE("the versions are OpenCL's descriptors, and no other back end's") {
  const sycl::device device;
  const sycl::platform platform = device.get_platform();
  if (device.get_backend() == sycl::backend::opencl) {
    CHECK_EQ(device.get_backend_info<info::device::version>().substr(0, 7), "OpenCL ");
    CHECK_EQ(platform.get_backend_info<info::platform::version>().substr(0, 7), "OpenCL ");
  } else {
    CHECK_THROWS(errc::backend_mismatch, device.get_backend_info<info::device::version>());
    CHECK_THROWS(errc::backend_mismatch, platform.get_backend_info<info::platform::version>());
  }
}

template <class... Params> void ask(const sycl::device &device) {
  (static_cast<void>(device.get_info<Params>()), ...);
}

TEST_CASE("a device answers every query") {
  using namespace info::device;
  ask<vendor_id, max_num_sub_groups, preferred_vector_width_char, preferred_vector_width_short,
      preferred_vector_width_int, preferred_vector_width_long, preferred_vector_width_long_long,
      preferred_vector_width_float, preferred_vector_width_double, preferred_vector_width_half,
      native_vector_width_char, native_vector_width_short, native_vector_width_int,
      native_vector_width_long, native_vector_width_long_long, native_vector_width_float,
      native_vector_width_double, native_vector_width_half, max_clock_frequency, max_mem_alloc_size,
      image_support, max_read_image_args, max_write_image_args, image2d_max_width,
      image2d_max_height, image3d_max_width, image3d_max_height, image3d_max_depth,
      image_max_buffer_size, max_samplers, max_parameter_size, half_fp_config, double_fp_config,
      global_mem_cache_type, global_mem_cache_line_size, global_mem_cache_size,
      max_constant_buffer_size, max_constant_args, local_mem_type, error_correction_support,
      host_unified_memory, atomic_fence_order_capabilities, atomic_fence_scope_capabilities,
      profiling_timer_resolution, is_compiler_available, is_linker_available,
      execution_capabilities, queue_profiling, built_in_kernel_ids, built_in_kernels, vendor,
      driver_version, profile, version, backend_version, extensions, printf_buffer_size,
      preferred_interop_user_sync, partition_max_sub_devices, partition_affinity_domains,
      partition_type_affinity_domain>(sycl::device());

  const sycl::device d;
  CHECK(!d.get_info<name>().empty());
  CHECK(d.get_info<is_available>() && d.get_info<is_endian_little>());
  CHECK(d.get_info<max_compute_units>() >= 1);
  CHECK_EQ(d.get_info<max_work_item_dimensions>(), 3);
  CHECK_EQ(d.get_info<address_bits>(), 64);
  CHECK(d.get_info<max_work_group_size>() >= 1024);
  CHECK(d.get_info<local_mem_size>() >= 32768);
  CHECK(d.get_info<global_mem_size>() >= d.get_info<max_mem_alloc_size>());
  CHECK_EQ(d.get_info<mem_base_addr_align>() % 8, 0);
  CHECK(!d.get_info<sub_group_sizes>().empty());
  CHECK(contains(d.get_info<single_fp_config>(), info::fp_config::inf_nan));
  CHECK(contains(d.get_info<atomic_memory_order_capabilities>(), sycl::memory_order::relaxed));
  CHECK(contains(d.get_info<atomic_memory_scope_capabilities>(), sycl::memory_scope::device));
  CHECK(!contains(d.get_info<atomic_memory_scope_capabilities>(), sycl::memory_scope::work_item));
  CHECK_EQ(d.get_info<max_work_item_sizes<1>>()[0], d.get_info<max_work_item_sizes<>>()[2]);
  CHECK_EQ(d.get_info<max_work_item_sizes<2>>()[0], d.get_info<max_work_item_sizes<>>()[1]);
}

TEST_CASE("the list of aspects agrees with has") {
  const sycl::device device;
  const auto listed = device.get_info<info::device::aspects>();
  for (int i = 0; i <= int(aspect::ext_oneapi_graph); ++i)
    CHECK_EQ(device.has(aspect(i)), contains(listed, aspect(i)));
  CHECK(device.is_cpu() != device.is_gpu());
  CHECK(device.get_platform().has(aspect::usm_device_allocations));
  CHECK(!device.get_platform().has(aspect::custom));
}

TEST_CASE("a device has no parent and cannot be partitioned") {
  const sycl::device device;
  CHECK(device.get_info<info::device::partition_properties>().empty());
  CHECK_THROWS(errc::invalid, device.get_info<info::device::parent_device>());
  CHECK_THROWS(errc::feature_not_supported,
               device.create_sub_devices<info::partition_property::partition_equally>(1));
}

int prefers_default(const sycl::device &device) { return device == sycl::device() ? 5 : 0; }

struct old_style_selector : sycl::device_selector {
  int operator()(const sycl::device &device) const override { return prefers_default(device); }
};

TEST_CASE("any callable selects the device with its highest score") {
  const sycl::device expected;
  int (*pointer)(const sycl::device &) = sycl::default_selector_v;
  const sycl::device_selector &base = old_style_selector();
  CHECK(sycl::device(prefers_default) == expected);
  CHECK(sycl::device(pointer) == expected);
  const auto generic = [](const auto &device) { return device.is_gpu(); };
  CHECK(sycl::queue(generic).get_device() == expected);
  CHECK(sycl::queue(generic, [](auto errors) { CHECK_EQ(errors.size(), 0); }).get_device() ==
        expected);
  CHECK(sycl::device(&sycl::device::is_gpu) == expected);
  CHECK(sycl::queue(base).get_device() == expected);
  CHECK(sycl::default_selector().select_device() == expected);
  CHECK(sycl::queue([](sycl::device) { return 0; }).get_device() == expected);
  CHECK(sycl::device(expected.is_cpu() ? sycl::cpu_selector_v : sycl::gpu_selector_v) == expected);
  CHECK(sycl::device(sycl::aspect_selector()) == expected);
  CHECK(sycl::device(sycl::aspect_selector(aspect::fp64, aspect::atomic64)) == expected);
  CHECK(sycl::platform(sycl::aspect_selector<aspect::fp64>()) == expected.get_platform());
}

TEST_CASE("a selector that rejects every device is a runtime error") {
  CHECK_THROWS(errc::runtime, sycl::device([](const sycl::device &) { return -1; }));
  CHECK_THROWS(errc::runtime, sycl::queue{sycl::accelerator_selector_v});
  CHECK_THROWS(errc::runtime, sycl::queue{sycl::accelerator_selector{}});
  CHECK_THROWS(errc::runtime, sycl::device(sycl::aspect_selector(aspect::custom)));
  CHECK_THROWS(errc::runtime, sycl::device(sycl::aspect_selector({}, {aspect::cpu, aspect::gpu})));
  CHECK(sycl::aspect_selector(aspect::custom)(sycl::device()) < 0);
}

TEST_CASE("a context holds the devices that it was given") {
  const sycl::device device;
  const sycl::context one(device), copy = one, all(device.get_platform());
  CHECK(one == copy && one != all && one != sycl::context(device));
  CHECK_EQ(std::hash<sycl::context>()(one), std::hash<sycl::context>()(copy));
  CHECK(one.get_info<info::context::devices>() == std::vector{device});
  CHECK(all.get_devices() == device.get_platform().get_devices());
  CHECK(one.get_info<info::context::platform>() == device.get_platform());
  CHECK(!one.get_info<info::context::atomic_memory_order_capabilities>().empty());
  CHECK_THROWS(errc::invalid, sycl::context(std::vector<sycl::device>()));
}

TEST_CASE("queues without a context share the default one") {
  const sycl::queue a, b;
  CHECK(a != b && a.get_context() == b.get_context());
  const sycl::context own(a.get_device());
  CHECK(sycl::queue(own, sycl::default_selector_v).get_info<info::queue::context>() == own);
}

struct never_launched;
struct named_by_its_type {
  void operator()() const {}
};

TEST_CASE("a kernel has one id, under its name or its type") {
  sycl::queue q;
  const sycl::kernel_id id = sycl::get_kernel_id<class with_a_name>();
  q.single_task<class with_a_name>([] {});
  q.single_task(named_by_its_type()).wait();
  CHECK(id == sycl::get_kernel_id<class with_a_name>());
  CHECK(id != sycl::get_kernel_id<named_by_its_type>());
  CHECK(std::strstr(id.get_name(), "with_a_name"));
  CHECK(contains(sycl::get_kernel_ids(), id));
  CHECK_EQ(sycl::get_kernel_ids().size(), 2);
  CHECK(sycl::is_compatible<named_by_its_type>(q.get_device()));
  CHECK_THROWS(errc::runtime, sycl::get_kernel_id<never_launched>());
}

int main() { return check::run_cases(); }
