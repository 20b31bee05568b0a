// Recording and replaying commands with sycl_ext_oneapi_graph.
#include <sycl/sycl.hpp>

#include <fstream>
#include <optional>
#include <thread>

#include "check.hpp"

namespace ext = sycl::ext::oneapi::experimental;
namespace info = sycl::info;
using ext::node_type;
using ext::property::graph::assume_buffer_outlives_graph;
using ext::property::node::depends_on;
using sycl::errc;
using sycl::property::queue::in_order;

// Steps do not commute, so any other order gives another number.
struct step {
  std::uint64_t *state, digit;
  void operator()() const { *state = *state * 10 + digit; }
};

struct fixture {
  sycl::queue q;
  ext::command_graph<> graph;
  std::uint64_t *state = sycl::malloc_shared<std::uint64_t>(1, q);

  fixture(const sycl::property_list &of_queue = {}, const sycl::property_list &of_graph = {})
      : q(of_queue), graph(q, of_graph) {
    *state = 0;
  }
  ~fixture() { sycl::free(state, q); }

  ext::node add(unsigned digit, const sycl::property_list &properties = {}) {
    return graph.add([&](sycl::handler &h) { h.single_task(step{state, digit}); }, properties);
  }
  std::uint64_t run(int times = 1) {
    auto executable = graph.finalize();
    for (int i = 0; i < times; ++i) q.ext_oneapi_graph(executable);
    q.wait_and_throw();
    return *state;
  }
};

TEST_CASE("a recorded in-order queue runs nothing until its graph does, and then keeps its order") {
  fixture f{in_order{}};
  f.graph.begin_recording(f.q);
  CHECK(f.q.ext_oneapi_get_state() == ext::queue_state::recording);
  CHECK(f.q.ext_oneapi_get_graph() == f.graph);
  for (unsigned digit : {1, 2, 3}) f.q.single_task(step{f.state, digit});
  f.graph.end_recording();
  f.q.wait();
  CHECK_EQ(*f.state, 0);
  CHECK_EQ(f.run(3), 123123123);
}

TEST_CASE("explicit edges order nodes, whatever the order in which they were added") {
  fixture f;
  CHECK(f.graph.empty());
  CHECK_EQ(f.run(), 0);
  ext::node two = f.add(2), one = f.add(1), join = f.graph.add({depends_on(one, two)});
  f.graph.make_edge(one, two);
  f.add(3, {depends_on(join)});
  const ext::node four = f.add(4, ext::property::node::depends_on_all_leaves{});
  CHECK(f.graph.get_root_nodes() == std::vector{one});
  CHECK(join.get_predecessors() == std::vector{one, two});
  CHECK(four.get_successors().empty());
  CHECK_EQ(join.get_type(), node_type::empty);
  CHECK_EQ(f.run(2), 12341234);
}

TEST_CASE("a dependency on a recorded event is an edge, and makes another queue record") {
  fixture f;
  sycl::queue other;
  f.graph.begin_recording(f.q);
  const sycl::event first = f.q.single_task(step{f.state, 1});
  const sycl::event second = other.single_task(first, step{f.state, 2});
  CHECK(other.ext_oneapi_get_state() == ext::queue_state::recording);
  f.q.ext_oneapi_submit_barrier();
  f.q.single_task(step{f.state, 3});
  f.graph.end_recording();
  CHECK(ext::node::get_node_from_event(second) == f.graph.get_nodes()[1]);
  CHECK(other.ext_oneapi_get_state() == ext::queue_state::executing);
  CHECK_EQ(f.run(), 123);
}

TEST_CASE("host tasks, copies, large kernels and reductions run again on each replay") {
  fixture f{in_order{}};
  constexpr std::size_t n = 100'000;
  std::vector<std::uint64_t> input(n), sums;
  std::uint64_t *data = sycl::malloc_device<std::uint64_t>(n, f.q), round = 0;
  f.graph.begin_recording(f.q);
  f.q.submit([&](sycl::handler &h) {
    h.host_task([&] { std::fill(input.begin(), input.end(), ++round); });
  });
  f.q.copy(input.data(), data, n);
  f.q.memset(f.state, 0, sizeof *f.state);
  f.q.fill(data, std::uint64_t{0}, 10);
  f.q.prefetch(f.state, sizeof *f.state);
  f.q.parallel_for(n, [=](sycl::id<1> i) { data[i] *= 2; });
  f.q.parallel_for(n, sycl::reduction(f.state, sycl::plus<>()),
                   [=](sycl::id<1> i, auto &sum) { sum += data[i]; });
  f.q.submit([&](sycl::handler &h) { h.host_task([&] { sums.push_back(*f.state); }); });
  f.graph.end_recording(f.q);
  f.run(3);
  CHECK(sums == std::vector<std::uint64_t>{2 * (n - 10), 4 * (n - 10), 6 * (n - 10)});
  std::vector<node_type> types;
  for (const ext::node &node : f.graph.get_nodes()) types.push_back(node.get_type());
  using t = node_type;
  CHECK(types == std::vector{t::host_task, t::memcpy, t::memset, t::memfill, types[4], t::kernel,
                             t::kernel, t::host_task});
  sycl::free(data, f.q);
}

TEST_CASE("accessors make edges, and a buffer is kept current between replays") {
  sycl::buffer<std::uint64_t> buffer{1};
  fixture f{{}, assume_buffer_outlives_graph{}};
  f.graph.begin_recording(f.q);
  for (unsigned digit : {1, 2}) {
    f.q.submit([&](sycl::handler &h) {
      sycl::accessor state{buffer, h};
      h.single_task([=] { step{&state[0], digit}(); });
    });
  }
  f.q.submit([&](sycl::handler &h) {
    sycl::accessor state{buffer, h, sycl::read_write_host_task};
    h.host_task([=] { step{&state[0], 3}(); });
  });
  CHECK_THROWS(errc::invalid, sycl::host_accessor{buffer});
  f.graph.end_recording();
  CHECK_EQ(f.graph.get_root_nodes().size(), 1);
  auto executable = f.graph.finalize();
  for (unsigned start : {7, 8}) {
    sycl::host_accessor{buffer}[0] = start;
    f.q.ext_oneapi_graph(executable);
    CHECK_EQ(sycl::host_accessor{buffer}[0], start * 1000 + 123);
  }
}

TEST_CASE("a sub-graph runs in its place, and a run outlives its graphs") {
  fixture f;
  f.add(3, {depends_on(f.add(2))});
  {
    auto inner = f.graph.finalize();
    ext::command_graph outer{f.q.get_context(), f.q.get_device()};
    const auto nest = [&](sycl::handler &h) { h.ext_oneapi_graph(inner); };
    const ext::node first = outer.add(nest);
    CHECK_EQ(outer.add(nest, {depends_on(first)}).get_type(), node_type::subgraph);
    f.q.ext_oneapi_graph(outer.finalize(), f.q.single_task(step{f.state, 1}));
  }
  f.q.wait();
  CHECK_EQ(*f.state, 12323);
}

TEST_CASE("runs of one graph from several threads never overlap") {
  fixture f;
  const auto count = [state = f.state] { ++*state; };
  f.graph.add([&](sycl::handler &h) { h.host_task(count); },
              {depends_on(f.graph.add([&](sycl::handler &h) { h.single_task(count); }))});
  auto executable = f.graph.finalize();
  const auto replay = [&] {
    sycl::queue own;
    for (int i = 0; i < 50; ++i) own.ext_oneapi_graph(executable);
    own.wait();
  };
  std::thread other{replay};
  replay();
  other.join();
  CHECK_EQ(*f.state, 200);
}

TEST_CASE("an update changes later runs, and only an updatable graph takes one") {
  fixture f, source;
  f.add(1);
  source.graph.add([&](sycl::handler &h) { h.single_task(step{f.state, 2}); });
  auto executable = f.graph.finalize(ext::property::graph::updatable{});
  f.q.ext_oneapi_graph(executable);
  executable.update(source.graph);
  f.q.ext_oneapi_graph(executable).wait();
  CHECK_EQ(*f.state, 12);
  CHECK_THROWS(errc::invalid, f.graph.finalize().update(source.graph));
}

TEST_CASE("a run has times only if its graph was finalized for them") {
  if (!sycl::device{}.has(sycl::aspect::queue_profiling)) return check::skip("no profiling");
  using namespace info::event_profiling;
  fixture f{sycl::property::queue::enable_profiling{}};
  f.graph.add([](sycl::handler &h) { h.host_task([] {}); }, {depends_on(f.add(1))});
  const sycl::event timed =
      f.q.ext_oneapi_graph(f.graph.finalize(ext::property::graph::enable_profiling{}));
  CHECK(timed.get_profiling_info<command_submit>() <= timed.get_profiling_info<command_start>());
  CHECK(timed.get_profiling_info<command_start>() < timed.get_profiling_info<command_end>());
  CHECK_THROWS(errc::invalid,
               f.q.ext_oneapi_graph(f.graph.finalize()).get_profiling_info<command_end>());
  f.q.wait();
}

TEST_CASE("a bad edge is refused, and leaves the graph as it was") {
  fixture f, other, unchecked{{}, ext::property::graph::no_cycle_check{}};
  ext::node one = f.add(1), three = f.add(3, {depends_on(f.add(2, {depends_on(one)}))});
  CHECK_THROWS(errc::invalid, f.graph.make_edge(three, one));
  CHECK_THROWS(errc::invalid, f.graph.make_edge(one, one));
  CHECK_THROWS(errc::invalid, other.graph.make_edge(one, three));
  CHECK_THROWS(errc::invalid, other.add(4, {depends_on(one)}));
  CHECK_EQ(f.run(), 123);
  ext::node a = unchecked.add(1), b = unchecked.add(2, {depends_on(a)});
  unchecked.graph.make_edge(b, a);
  CHECK_THROWS(errc::invalid, unchecked.graph.finalize());
}

TEST_CASE("what makes no sense during a recording is refused") {
  fixture f, other;
  const sycl::event real = f.q.single_task(step{f.state, 1});
  real.wait();
  CHECK_THROWS(errc::invalid, f.q.ext_oneapi_get_graph());
  CHECK_THROWS(errc::invalid, ext::node::get_node_from_event(real));
  f.graph.begin_recording(f.q);
  const sycl::event recorded = f.q.single_task(step{f.state, 2});
  CHECK_THROWS(errc::invalid, f.q.wait());
  CHECK_THROWS(errc::invalid, recorded.wait());
  CHECK_THROWS(errc::invalid, recorded.get_info<info::event::command_execution_status>());
  CHECK_THROWS(errc::invalid, f.q.single_task(real, step{f.state, 3}));
  CHECK_THROWS(errc::invalid, f.add(4));
  CHECK_THROWS(errc::invalid, f.graph.begin_recording(f.q));
  CHECK_THROWS(errc::invalid, other.graph.end_recording(f.q));
  f.graph.end_recording({f.q, other.q});
  CHECK_THROWS(errc::invalid, f.q.single_task(recorded, step{f.state, 5}));
  sycl::queue foreign{sycl::context{f.q.get_device()}, f.q.get_device()};
  CHECK_THROWS(errc::invalid, f.graph.begin_recording(foreign));
  CHECK_THROWS(errc::invalid, foreign.ext_oneapi_graph(f.graph.finalize()));
  CHECK_EQ(f.run(), 12);
}

TEST_CASE("a buffer needs the graph's property, and must have no write-back") {
  int value = 5;
  std::optional<sycl::buffer<int>> buffer{std::in_place, &value, 1};
  const auto fill = [&](sycl::handler &h) { h.fill(sycl::accessor{*buffer, h}, 6); };
  fixture plain, f{{}, assume_buffer_outlives_graph{}};
  CHECK_THROWS(errc::invalid, f.graph.add(fill));
  buffer->set_write_back(false);
  CHECK_THROWS(errc::invalid, plain.graph.add(fill));
  f.graph.add(fill);
  f.run();
  CHECK_EQ(sycl::host_accessor{*buffer}[0], 6);
  buffer.reset();
  CHECK_EQ(value, 5);
  CHECK_THROWS(errc::invalid, f.run());
}

TEST_CASE("destroying a graph ends its recording, though a node remains") {
  sycl::queue q;
  std::optional<ext::node> node;
  {
    ext::command_graph graph{q};
    node = graph.add();
    graph.begin_recording(q);
  }
  CHECK(q.ext_oneapi_get_state() == ext::queue_state::executing);
  CHECK(node->get_successors().empty());
}

TEST_CASE("a graph prints as DOT, with its kernels' names") {
  fixture f;
  f.add(2, {depends_on(f.add(1))});
  f.graph.print_graph("a graph.dot", true);
  const std::string text{std::istreambuf_iterator<char>{std::ifstream{"a graph.dot"}.rdbuf()}, {}};
  std::remove("a graph.dot");
  CHECK(text.find("step") != text.npos && text.find("0 -> 1") != text.npos);
  CHECK_THROWS(errc::invalid, f.graph.print_graph("graph.png"));
  CHECK_THROWS(errc::invalid, f.graph.print_graph("nowhere/graph.dot"));
}

int main() { return check::run_cases(); }
