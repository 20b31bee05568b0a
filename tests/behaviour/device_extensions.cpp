// DPC++'s extensions for asking about devices, and for choosing devices and queues.

#include "kernel_check.hpp"

#include <sstream>

namespace oneapi = sycl::ext::oneapi;
namespace ext = oneapi::experimental;
namespace info = sycl::info;
namespace intel = sycl::ext::intel::info::device;
using check::queue;
using ext::architecture;
using sycl::aspect;
using sycl::errc;

TEST_CASE("a kernel takes the one branch for its device's architecture") {
  const sycl::device device = queue().get_device();
  const bool is_nvidia = device.get_backend() == sycl::backend::ext_oneapi_cuda;
#ifdef __x86_64__
  const bool is_x86 = device.get_backend() == sycl::backend::ext_falx_cpu;
#else
  const bool is_x86 = false;
#endif
  CHECK_EQ(device.ext_oneapi_architecture_is(architecture::x86_64), is_x86);
  CHECK_EQ(device.ext_oneapi_architecture_is(ext::arch_category::nvidia_gpu), is_nvidia);
  const architecture own = device.get_info<ext::info::device::architecture>();

  check::shared_array<int> taken(2);
  queue()
      .single_task([out = taken.data()] {
        ext::if_architecture_is<architecture::intel_gpu_pvc, architecture::x86_64>(
            [&] { out[0] += 1; })
            .else_if_architecture_is_lt<architecture::amd_gpu_gfx90a>([&] { out[0] += 10; })
            .else_if_architecture_is_ge<architecture::nvidia_gpu_sm_70>([&] { out[0] += 100; })
            .else_if_architecture_is<ext::arch_category::nvidia_gpu>([&] { out[0] += 1000; })
            .otherwise([&] { out[0] += 10000; });
        ext::if_architecture_is_between<architecture::nvidia_gpu_sm_89,
                                        architecture::nvidia_gpu_sm_90>([&] { out[1] = 1; });
      })
      .wait();
  CHECK_EQ(taken[0], is_x86 ? 1 : is_nvidia ? 100 : 10000);
  CHECK_EQ(taken[1],
           own == architecture::nvidia_gpu_sm_89 || own == architecture::nvidia_gpu_sm_90);
}

template <class Param, class IsSound> void check_query(aspect needed, IsSound is_sound) {
  const sycl::device device = queue().get_device();
  if (device.has(needed))
    CHECK(is_sound(device.get_info<Param>()));
  else
    CHECK_THROWS(errc::feature_not_supported, device.get_info<Param>());
}

TEST_CASE("a device answers those of Intel's queries that it has the aspects for") {
  const sycl::device device = queue().get_device();
  if (device.get_backend() == sycl::backend::ext_oneapi_cuda)
    CHECK(device.has(aspect::ext_intel_free_memory) &&
          device.has(aspect::ext_intel_device_info_uuid) &&
          device.has(aspect::ext_intel_pci_address));
  const auto total = device.get_info<info::device::global_mem_size>();
  const auto is_positive = [](auto number) { return number > 0; };
  check_query<intel::free_memory>(aspect::ext_intel_free_memory,
                                  [&](auto bytes) { return bytes > 0 && bytes <= total; });
  check_query<intel::uuid>(aspect::ext_intel_device_info_uuid,
                           [](auto bytes) { return bytes != decltype(bytes){}; });
  check_query<intel::pci_address>(aspect::ext_intel_pci_address, [](const std::string &text) {
    unsigned part;
    return std::sscanf(text.c_str(), "%x:%x:%x.%x", &part, &part, &part, &part) == 4;
  });
  check_query<intel::memory_clock_rate>(aspect::ext_intel_memory_clock_rate, is_positive);
  check_query<intel::memory_bus_width>(aspect::ext_intel_memory_bus_width, is_positive);
  check_query<intel::gpu_eu_count>(aspect::ext_intel_gpu_eu_count, is_positive);
}

TEST_CASE("a device answers the older queries that DPC++ keeps") {
  const sycl::device asked = queue().get_device();
  CHECK(asked.get_info<info::device::reference_count>() == 1);
  CHECK(asked.get_info<info::device::atomic64>() == asked.has(aspect::atomic64));
  CHECK(asked.get_info<ext::info::device::max_work_groups<3>>()[0] >= 65535);
  CHECK(asked.get_info<ext::info::device::max_global_work_groups>() >= 65535);
}

TEST_CASE("peer access is enabled once, and only where it is possible") {
  sycl::device device = queue().get_device();
  CHECK(device.ext_oneapi_can_access_peer(device));
  for (const sycl::device &peer : sycl::device::get_devices()) {
    if (peer == device) continue;
    if (device.ext_oneapi_can_access_peer(peer)) {
      device.ext_oneapi_enable_peer_access(peer);
      CHECK_THROWS(errc::invalid, device.ext_oneapi_enable_peer_access(peer));
      device.ext_oneapi_disable_peer_access(peer);
    } else {
      CHECK(!device.ext_oneapi_can_access_peer(peer, oneapi::peer_access::atomics_supported));
      CHECK_THROWS(errc::feature_not_supported, device.ext_oneapi_enable_peer_access(peer));
    }
    CHECK_THROWS(errc::invalid, device.ext_oneapi_disable_peer_access(peer));
  }
}

TEST_CASE("a filter selects by back end, type and number") {
  const sycl::device first = sycl::device::get_devices()[0];
  const std::string type = first.is_gpu() ? "gpu" : "cpu";
  std::ostringstream all;
  if (first.get_backend() == sycl::backend::ext_oneapi_native_cpu) all << "native_";
  all << first.get_backend() << ':' << type << ":0";
  CHECK(sycl::device(oneapi::filter_selector(all.str())) == first);
  CHECK(oneapi::filter_selector("0").select_device() == first);
  CHECK(sycl::queue(oneapi::filter_selector("accelerator," + type)).get_device().is_gpu() ==
        first.is_gpu());
  CHECK_THROWS(errc::runtime, sycl::device(oneapi::filter_selector("99")));
  CHECK_THROWS(errc::runtime, oneapi::filter_selector("toaster"));
}

TEST_CASE("a queue keeps its hints, and refuses those that contradict each other") {
  using namespace oneapi::property::queue;
  const sycl::device device = queue().get_device();
  check::shared_array<int> value(1, 1);
  sycl::queue q(device, {priority_high(), discard_events(), sycl::property::queue::in_order()});
  CHECK(q.has_property<priority_high>() && q.has_property<discard_events>());
  CHECK(!q.has_property<priority_low>() && !q.has_property<priority_normal>());
  q.single_task([data = value.data()] { *data += 2; });
  q.single_task([data = value.data()] { *data *= 5; });
  q.ext_oneapi_prod();
  q.wait();
  CHECK(value[0] == 15 && q.ext_oneapi_empty());
  CHECK(q.get_context() == device.get_platform().ext_oneapi_get_default_context());
  CHECK_THROWS(errc::invalid, sycl::queue(device, {priority_low(), priority_normal()}));
  CHECK_THROWS(errc::invalid,
               sycl::queue(device, {discard_events(), sycl::property::queue::enable_profiling()}));
}

class counted;

TEST_CASE("a kernel answers by its name, and says how many of its groups run at once") {
  using at_once = ext::info::kernel_queue_specific::max_num_work_groups;
  queue().parallel_for<counted>(sycl::nd_range<1>(1, 1), [](sycl::nd_item<1>) {}).wait();
  const auto largest =
      oneapi::get_kernel_info<counted, info::kernel_device_specific::work_group_size>(queue());
  const sycl::kernel object =
      sycl::get_kernel_bundle<counted, sycl::bundle_state::executable>(queue().get_context())
          .get_kernel<counted>();
  CHECK_EQ(object.ext_oneapi_get_info<at_once>(queue(), largest, 0),
           queue().get_device().get_info<info::device::max_compute_units>());
  CHECK_EQ(object.ext_oneapi_get_info<at_once>(queue(), sycl::range(2, largest), 0), 0);
}

TEST_CASE("profiling tags enclose the commands between them") {
  using namespace sycl::info::event_profiling;
  CHECK_THROWS(errc::invalid, ext::submit_profiling_tag(queue()));
  sycl::queue q(queue().get_device(), sycl::property::queue::enable_profiling());
  const sycl::event before = ext::submit_profiling_tag(q), work = q.single_task([] {});
  const sycl::event after = ext::submit_profiling_tag(q);
  CHECK(before.get_profiling_info<command_end>() <= work.get_profiling_info<command_start>());
  CHECK(work.get_profiling_info<command_end>() <= after.get_profiling_info<command_start>());
}

int main() { return check::run_cases(); }
