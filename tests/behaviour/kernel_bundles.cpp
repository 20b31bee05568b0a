// Kernel bundles and specialization constants.
#include "kernel_check.hpp"

#include <fstream>

using namespace sycl;

struct Weights {
  short bias;
  float taps[3];
};

constexpr specialization_id<int> count(2);
constexpr specialization_id<Weights> weights(Weights{1, {1, 2, 4}});
constexpr specialization_id<int> unused;

struct Weigh {
  float *out;
  void operator()(id<1> i, kernel_handler constants) const {
    const Weights own = constants.get_specialization_constant<weights>();
    out[i] = own.bias;
    for (int tap = 0; tap < constants.get_specialization_constant<count>(); ++tap)
      out[i] += own.taps[tap];
  }
};

struct Other {
  [[sycl::reqd_work_group_size(1, 2), sycl::device_has()]] void operator()(nd_item<2>) const {}
};

template <class Prepare> float weigh(Prepare prepare) {
  check::shared_array<float> result(3);
  check::queue().submit([&](handler &h) {
    prepare(h);
    h.parallel_for(3, Weigh{result.data()});
  });
  check::queue().wait_and_throw();
  return result[2];
}

static context own_context() { return check::queue().get_context(); }

template <class Name, bundle_state State> kernel_bundle<State> bundle_of() {
  return get_kernel_bundle<Name, State>(own_context(), {check::queue().get_device()});
}

TEST_CASE("a constant has the value that its own command group gives it") {
  const auto set = [](handler &h) {
    CHECK_EQ(h.get_specialization_constant<count>(), 2);
    h.set_specialization_constant<count>(1);
    h.set_specialization_constant<count>(3);
    h.set_specialization_constant<weights>({10, {1, 1, 5}});
    h.set_specialization_constant<unused>(9);
    CHECK_EQ(h.get_specialization_constant<count>(), 3);
  };
  CHECK_EQ(weigh(set), 17);
  CHECK_EQ(weigh([](handler &) {}), 4);
  CHECK_EQ(weigh(set), 17);
}

TEST_CASE("a kernel with work-groups and a reduction can take a handler") {
  check::shared_array<int> sum(1);
  check::queue().submit([&](handler &h) {
    h.set_specialization_constant<count>(5);
    h.parallel_for(nd_range<1>(8, 4), reduction(sum.data(), plus<>()),
                   [](auto, auto &partial, kernel_handler constants) {
                     partial += constants.get_specialization_constant<count>();
                   });
  });
  check::queue().wait();
  CHECK_EQ(sum[0], 40);
}

TEST_CASE("compiling a bundle fixes its constants") {
  auto input = bundle_of<Weigh, bundle_state::input>();
  CHECK(input.native_specialization_constant() && input.has_specialization_constant<count>());
  CHECK(!input.has_specialization_constant<unused>());
  input.set_specialization_constant<count>(1);
  const auto object = compile(input);
  input.set_specialization_constant<count>(3);

  const auto linked = link({object, bundle_of<Other, bundle_state::object>(), object});
  CHECK_EQ(linked.end() - linked.begin(), 2);
  CHECK_EQ(linked.get_specialization_constant<count>(), 1);
  CHECK_EQ(linked.get_specialization_constant<weights>().bias, 1);
  CHECK_EQ(weigh([&](handler &h) { h.use_kernel_bundle(linked); }), 2);
  CHECK_EQ(weigh([&](handler &h) { h.use_kernel_bundle(build(input)); }), 8);
}

TEST_CASE("a command group refuses a bundle that does not suit it") {
  check::queue().parallel_for(nd_range<2>({1, 2}, {1, 2}), Other()).wait();
  const auto other = bundle_of<Other, bundle_state::executable>();
  const auto bind = [&](handler &h) { h.use_kernel_bundle(other); };
  const auto set = [&](handler &h) { h.set_specialization_constant<count>(1); };
  CHECK_THROWS(errc::kernel_not_supported, weigh(bind));
  CHECK_THROWS(errc::invalid, weigh([&](handler &h) { bind(h), set(h); }));
  CHECK_THROWS(errc::invalid, weigh([&](handler &h) { set(h), bind(h); }));
  const device own = check::queue().get_device();
  CHECK_THROWS(errc::invalid, queue(context(own), own).submit(bind));
}

TEST_CASE("bundles are equal when they hold the same images") {
  constexpr auto state = bundle_state::input;
  const kernel_id id = get_kernel_id<Other>();
  const device own = check::queue().get_device();
  const auto one = bundle_of<Other, state>();
  const auto selected = get_kernel_bundle<state>(
      own_context(), {own, own}, [&](const auto &image) { return image.has_kernel(id, own); });
  const std::hash<kernel_bundle<state>> hash;
  CHECK(one == selected && hash(one) == hash(selected) && one.get_kernel_ids()[0] == id);
  CHECK(!one.contains_specialization_constants() && !one.has_kernel<Weigh>());

  const auto both = join(std::vector{one, bundle_of<Weigh, state>()});
  CHECK(both != one && both.has_kernel<Weigh>(own) && both.get_devices().size() == 1);
  CHECK_THROWS(errc::invalid, join(std::vector{one, get_kernel_bundle<state>(context(own))}));
  CHECK(join<state>({}).empty());
  CHECK_THROWS(errc::invalid, compile(one, std::vector<device>()));
  CHECK(has_kernel_bundle<state>(own_context()) && has_kernel_bundle<Other, state>(own_context()));
  CHECK(get_kernel_bundle<state>(own_context(), std::vector<kernel_id>()).empty());
}

TEST_CASE("a kernel of a bundle tells its attributes and limits") {
  using namespace info::kernel_device_specific;
  const device own = check::queue().get_device();
  const auto bundle = bundle_of<Other, bundle_state::executable>();
  const kernel other = bundle.get_kernel<Other>();
  CHECK(other.get_kernel_bundle() == bundle && other.get_context() == own_context());
  CHECK_EQ(other.get_info<info::kernel::attributes>(), "reqd_work_group_size(1,2)");
  CHECK(other.get_info<compile_work_group_size>(own) == range(1, 1, 2));
  CHECK(other.get_info<work_group_size>(own) >= 2);
  CHECK(other.get_info<max_num_sub_groups>(own) <=
        own.get_info<info::device::max_num_sub_groups>());
  CHECK_EQ(other.get_info<compile_sub_group_size>(own), 0);
  CHECK_THROWS(errc::invalid, other.get_info<info::kernel::num_args>());
  CHECK_THROWS(errc::invalid, bundle.get_kernel<Weigh>());
  if (bundle.get_backend() != backend::opencl)
    CHECK_THROWS(errc::backend_mismatch, get_native<backend::opencl>(bundle));
  CHECK_THROWS(errc::invalid, check::queue().single_task(other));
}

TEST_CASE("an executable bundle takes its code with it") {
  if (check::queue().get_backend() != backend::ext_falx_cpu) return;
  const auto mappings = [] {
    std::ifstream list("/proc/self/maps");
    return std::count(std::istreambuf_iterator<char>(list), {}, '\n');
  };
  constexpr int bundles = 30;
  const auto before = mappings();
  for (int i = 0; i < bundles; ++i) bundle_of<Weigh, bundle_state::executable>();
  CHECK(mappings() < before + bundles);
}

int main() { return check::run_cases(); }
