// sycl_ext_oneapi_graph, but for updates of single nodes and graph-owned memory. Because of those,
// `SYCL_EXT_ONEAPI_GRAPH` is not defined.
//
// What mentions a vector is a template, so that only the programs which use it instantiate one.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <sycl/detail/unsupported.hpp>
#include <sycl/queue.hpp>

#define FALX_NO_NODE_UPDATES                                                                       \
  FALX_LACKS("updating single nodes of a graph", "record a new graph, and pass it to `update`")

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

enum class node_type {
  empty,
  subgraph,
  kernel,
  memcpy,
  memset,
  memfill,
  prefetch,
  memadvise,
  ext_oneapi_barrier,
  host_task,
  async_malloc,
  async_free
};

class node {
public:
  node() = delete;

  node_type get_type() const { return static_cast<node_type>(falx_node_type(handle_)); }

  template <class Node = node> std::vector<Node> get_predecessors() const {
    return neighbours<Node>(false);
  }
  template <class Node = node> std::vector<Node> get_successors() const {
    return neighbours<Node>(true);
  }

  static node get_node_from_event(const event &recorded) {
    const falx_node *found = nullptr;
    sycl::detail::check(falx_event_node(sycl::detail::handles::of(recorded), &found));
    return node({}, found);
  }

  template <int Dims> FALX_NO_NODE_UPDATES void update_nd_range(nd_range<Dims>);
  template <int Dims> FALX_NO_NODE_UPDATES void update_range(range<Dims>);

  FALX_COMPARE_BY_HANDLE(node);

private:
  using handle = sycl::detail::counted<falx_node, falx_node_retain, falx_node_release>;

  node(sycl::detail::handles, const falx_node *given) : handle_(handle::adopt(given)) {}

  template <class Node> std::vector<Node> neighbours(bool successors) const {
    return sycl::detail::list<Node, falx_node>([&](const falx_node **found, std::size_t capacity) {
      return falx_node_neighbours(handle_, successors, found, capacity);
    });
  }

  handle handle_;
};

template <class Value> class FALX_NO_NODE_UPDATES dynamic_parameter;
class FALX_NO_NODE_UPDATES dynamic_command_group;

namespace property::graph {
struct no_cycle_check : sycl::detail::graph_property<FALX_GRAPH_NO_CYCLE_CHECK> {};
struct assume_buffer_outlives_graph : sycl::detail::graph_property<FALX_GRAPH_ALLOWS_BUFFERS> {};
struct updatable : sycl::detail::graph_property<FALX_GRAPH_UPDATABLE> {};
struct enable_profiling : sycl::detail::graph_property<FALX_GRAPH_PROFILING> {};
struct FALX_LACKS("native recording of graphs", "leave the property out") enable_native_recording;
} // namespace property::graph

namespace property::node {

struct depends_on : sycl::detail::node_set {
  template <class... Nodes,
            std::enable_if_t<(std::is_same_v<Nodes, experimental::node> && ...), int> = 0>
  depends_on(const Nodes &...nodes) {
    const falx_node *const all[] = {sycl::detail::handles::of(nodes)..., nullptr};
    number = falx_node_set(all, sizeof...(nodes));
  }
};

struct depends_on_all_leaves : sycl::detail::graph_property<1u << 21> {};

} // namespace property::node

template <> class command_graph<graph_state::executable> {
public:
  command_graph() = delete;

  inline void update(const command_graph<graph_state::modifiable> &source);
  FALX_NO_NODE_UPDATES void update(node &);
  template <class Node = node> FALX_NO_NODE_UPDATES void update(const std::vector<Node> &);

  // No node can allocate.
  std::size_t get_required_mem_size() const noexcept { return 0; }

  FALX_COMPARE_BY_HANDLE(command_graph);

private:
  using handle =
      sycl::detail::counted<falx_executable, falx_executable_retain, falx_executable_release>;

  command_graph(sycl::detail::handles, const falx_executable *given)
      : handle_(handle::adopt(given)) {}

  handle handle_;
};

template <> class command_graph<graph_state::modifiable> {
  using handles = sycl::detail::handles;

public:
  command_graph(const context &owner, const device &where, const property_list &properties = {}) {
    create(handles::of(owner), where, properties);
  }
  command_graph(const queue &like, const property_list &properties = {})
      : command_graph(like.get_context(), like.get_device(), properties) {}
  explicit command_graph(const device &where, const property_list &properties = {}) {
    create(nullptr, where, properties);
  }

  command_graph<graph_state::executable> finalize(const property_list &properties = {}) const {
    const falx_executable *made = nullptr;
    sycl::detail::check(falx_graph_finalize(handle_, flags_of(properties), &made));
    return handles::wrap<command_graph<graph_state::executable>>(made);
  }

  void begin_recording(queue &recorder, const property_list & = {}) {
    sycl::detail::check(falx_graph_begin_recording(handle_, handles::of(recorder)));
  }
  template <class Queue = queue>
  void begin_recording(const std::vector<Queue> &recorders, const property_list & = {}) {
    for (Queue each : recorders) begin_recording(each);
  }

  void end_recording() { sycl::detail::check(falx_graph_end_recording(handle_, nullptr)); }
  void end_recording(queue &recorder) {
    sycl::detail::check(falx_graph_end_recording(handle_, handles::of(recorder)));
  }
  template <class Queue = queue> void end_recording(const std::vector<Queue> &recorders) {
    for (Queue each : recorders) end_recording(each);
  }

  node add(const property_list &properties = {}) {
    return add([](handler &) {}, properties);
  }
  template <class T,
            std::enable_if_t<!is_property_v<T> && !std::is_same_v<T, property_list>, int> = 0>
  node add(T command_group, const property_list &properties = {}) {
    const auto builder = sycl::detail::queue_handle::adopt(falx_graph_builder(handle_));
    handler group = handles::wrap<handler>(builder);
    command_group(group);
    const falx_node *added = nullptr;
    sycl::detail::submission &to = sycl::detail::submission_of(group);
    to.check(falx_graph_add(handle_, to.release(), nodes_of(properties),
                            properties.has_property<property::node::depends_on_all_leaves>(),
                            &added));
    return handles::wrap<node>(added);
  }

  void make_edge(const node &from, const node &to) {
    sycl::detail::check(falx_graph_make_edge(handle_, handles::of(from), handles::of(to)));
  }

  void print_graph(const std::string &path, bool verbose = false) const {
    sycl::detail::check(falx_graph_print(handle_, path.c_str(), verbose));
  }

  template <class Node = node> std::vector<Node> get_nodes() const { return nodes<Node>(false); }
  template <class Node = node> std::vector<Node> get_root_nodes() const {
    return nodes<Node>(true);
  }
  bool empty() const { return falx_graph_nodes(handle_, false, nullptr, 0) == 0; }
  std::size_t get_id() const noexcept { return falx_graph_id(handle_); }

  FALX_COMPARE_BY_HANDLE(command_graph);

private:
  using handle = sycl::detail::counted<falx_graph, falx_graph_retain, falx_graph_release>;

  command_graph(handles, const falx_graph *given) : handle_(handle::adopt(given)) {}

  void create(const falx_context *owner, const device &where, const property_list &properties) {
    sycl::detail::check(
        falx_graph_create(owner, handles::of(where), flags_of(properties), handle_.receiver()),
        owner);
  }

  template <class Node> std::vector<Node> nodes(bool roots) const {
    return sycl::detail::list<Node, falx_node>([&](const falx_node **found, std::size_t capacity) {
      return falx_graph_nodes(handle_, roots, found, capacity);
    });
  }

  handle handle_;
};

command_graph(const context &, const device &, const property_list & = {})
    -> command_graph<graph_state::modifiable>;
command_graph(const queue &, const property_list & = {}) -> command_graph<graph_state::modifiable>;
command_graph(const device &, const property_list & = {}) -> command_graph<graph_state::modifiable>;

inline void command_graph<graph_state::executable>::update(
    const command_graph<graph_state::modifiable> &source) {
  sycl::detail::check(falx_executable_update(handle_, sycl::detail::handles::of(source)));
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::ext::oneapi::experimental::node);
template <sycl::ext::oneapi::experimental::graph_state State>
struct std::hash<sycl::ext::oneapi::experimental::command_graph<State>>
    : sycl::detail::hash_by_handle<sycl::ext::oneapi::experimental::command_graph<State>> {};
