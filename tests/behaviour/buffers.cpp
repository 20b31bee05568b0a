// Buffers: construction, writing back, sub-buffers, views and properties.
#include <sycl/sycl.hpp>

#include <list>
#include <unordered_set>

#include "check.hpp"

using sycl::errc;
using sycl::id;
using sycl::range;
using numbers = std::vector<int>;

template <int Dims, class Allocator> void add(sycl::buffer<int, Dims, Allocator> &buffer, int n) {
  auto flat = buffer.template reinterpret<int, 1>();
  sycl::queue().submit([&](sycl::handler &h) {
    const sycl::accessor<int> a(flat, h);
    h.parallel_for(a.size(), [=](id<1> i) { a[i] += n; });
  });
}

template <class Buffer> numbers contents(Buffer &buffer) {
  const sycl::host_accessor a(buffer, sycl::read_only);
  return {a.begin(), a.end()};
}

template <class Expected, class Actual> void has_type(const Actual &) {
  static_assert(std::is_same_v<Expected, Actual>);
}

template <class T> struct counting_allocator {
  using value_type = T;
  std::atomic<int> *calls;

  counting_allocator(std::atomic<int> *counter) : calls(counter) {}
  template <class U> counting_allocator(const counting_allocator<U> &other) : calls(other.calls) {}
  T *allocate(std::size_t n) { return ++*calls, std::allocator<T>().allocate(n); }
  void deallocate(T *p, std::size_t n) { std::allocator<T>().deallocate(p, n); }
};

TEST_CASE("a buffer's type is deduced from what it is made of") {
  numbers v(6);
  const numbers &constant = v;
  int raw[6] = {};
  const sycl::property::buffer::use_host_ptr in_place;
  has_type<sycl::buffer<int>>(sycl::buffer{v});
  has_type<sycl::buffer<int>>(sycl::buffer{constant});
  has_type<sycl::buffer<int>>(sycl::buffer{raw});
  has_type<sycl::buffer<int>>(sycl::buffer{v, in_place});
  has_type<sycl::buffer<int>>(sycl::buffer{v.begin(), v.end()});
  has_type<sycl::buffer<int, 2>>(sycl::buffer{v.data(), range{2, 3}, in_place});
  has_type<sycl::buffer<int, 2>>(sycl::buffer{constant.data(), range{2, 3}, {in_place}});
  has_type<sycl::buffer<int>>(sycl::buffer{std::make_shared<int>(), range{1}});
  has_type<sycl::buffer<int, 1, std::allocator<int>>>(sycl::buffer{v, std::allocator<int>()});

  sycl::buffer<double, 3> cube({2, 3, 4});
  CHECK(cube.get_range() == range(2, 3, 4) && cube.size() == 24 && cube.byte_size() == 192);
  CHECK_EQ(sycl::buffer<int>(nullptr, 5).size(), 5);
  CHECK_EQ(sycl::buffer<int>(raw, 4).size(), 4);
}

TEST_CASE("the last copy of a buffer writes back to host memory") {
  numbers v{1, 2, 3};
  {
    sycl::buffer<int> kept(1);
    {
      sycl::buffer original(v);
      CHECK(kept != original);
      kept = original;
      CHECK(kept == original);
      CHECK_EQ(std::hash<sycl::buffer<int>>()(kept), std::hash<sycl::buffer<int>>()(original));
      add(original, 10);
    }
    add(kept, 100);
  }
  CHECK(v == numbers{111, 112, 113});
}

TEST_CASE("constant host memory and iterators are never written") {
  static const int constant[] = {1, 2};
  numbers v{3, 4};
  const std::list<int> nodes{5, 6};
  std::istringstream text("7 8");
  {
    sycl::buffer<int> buffers[] = {
        {constant, range(2)},
        {v.begin(), v.end()},
        {nodes.begin(), nodes.end()},
        {std::istream_iterator<int>(text), std::istream_iterator<int>()}};
    int first = 11;
    for (auto &buffer : buffers) {
      add(buffer, 10);
      CHECK(contents(buffer) == numbers{first, first + 1});
      first += 2;
    }
    sycl::buffer<const int> read_only(constant, range(2));
    CHECK(contents(read_only) == numbers{1, 2});
  }
  CHECK(v == numbers{3, 4});
}

TEST_CASE("a buffer keeps a shared_ptr's memory alive, and writes back to it") {
  std::shared_ptr<int[]> memory(new int[2]{1, 2});
  {
    sycl::buffer<int> buffer(memory, range(2));
    add(buffer, 5);
  }
  CHECK(memory[0] == 6 && memory[1] == 7);

  sycl::buffer<int> owner(std::make_unique<int>(40), range(1));
  add(owner, 2);
  CHECK(contents(owner) == numbers{42});
}

static_assert(std::is_same_v<decltype(sycl::buffer{std::declval<bool *>(), {std::size_t{4}}}),
                             sycl::buffer<bool>>);
static_assert(
    std::is_same_v<decltype(sycl::buffer(std::declval<const int *>(), 4)), sycl::buffer<int>>);

TEST_CASE("final data goes to a pointer, an iterator or a live weak_ptr") {
  const auto run = [](auto destination) {
    const int source[] = {1, 2};
    sycl::buffer buffer(source, range(2));
    buffer.set_final_data(destination);
    add(buffer, 1);
  };
  numbers by_pointer(2), appended;
  std::vector<double> converted(2);
  std::shared_ptr<int[]> shared(new int[2]{});
  run(by_pointer.data());
  run(std::back_inserter(appended));
  run(converted.begin());
  run(std::weak_ptr(shared));
  run(std::weak_ptr<int>());
  run(static_cast<int *>(nullptr));
  CHECK(by_pointer == numbers{2, 3} && appended == numbers{2, 3});
  CHECK(converted[1] == 3.0 && shared[1] == 3);
}

TEST_CASE("final data is not written if writing back is off or nothing wrote") {
  numbers source{1}, destination{0};
  {
    sycl::buffer buffer(source.begin(), source.end());
    buffer.set_final_data(destination.data());
    buffer.set_write_back(false);
    add(buffer, 1);
  }
  {
    sycl::buffer buffer(source.begin(), source.end());
    buffer.set_final_data(destination.data());
    CHECK(contents(buffer) == source);
  }
  CHECK_EQ(destination[0], 0);
}

TEST_CASE("host memory is left alone once writing back is cancelled") {
  numbers a{1}, b{1};
  {
    sycl::buffer first(a), second(b);
    first.set_final_data(nullptr);
    second.set_write_back(false);
    add(first, 1);
    add(second, 1);
    CHECK(contents(first) == numbers{2} && contents(second) == numbers{2});
  }
  CHECK(a[0] == 1 && b[0] == 1);
}

TEST_CASE("a sub-buffer is whole rows of its parent") {
  numbers v(4 * 256);
  {
    sycl::buffer whole(v.data(), range(4, 256));
    sycl::buffer middle(whole, id(1, 0), range(2, 256));
    CHECK(middle.is_sub_buffer() && !whole.is_sub_buffer() && middle != whole);
    add(middle, 1);
    add(whole, 10);
    CHECK_THROWS(errc::invalid, sycl::buffer(middle, id(0, 0), range(1, 256)));
    CHECK_THROWS(errc::invalid, sycl::buffer(whole, id(0, 0), range(2, 128)));
    CHECK_THROWS(errc::invalid, sycl::buffer(whole, id(3, 0), range(2, 256)));
    CHECK_THROWS(errc::invalid, sycl::buffer(whole, id(~std::size_t(0), 0), range(2, 256)));
  }
  for (int i = 0; i < 1024; ++i) CHECK_EQ(v[i], i >= 256 && i < 768 ? 11 : 10);
}

TEST_CASE("a reinterpreted buffer has the same bytes") {
  numbers v{0x01020304, 0x05060708, 0};
  sycl::buffer buffer(v);
  auto bytes = buffer.reinterpret<unsigned char>(range(3, 4));
  add(buffer, 1);
  CHECK_EQ(sycl::host_accessor(bytes)[1][0], 9);
  CHECK_EQ(buffer.reinterpret<short>().size(), 6);
  const sycl::buffer<int> again = bytes.reinterpret<int, 1>();
  CHECK(again == buffer && std::unordered_set{again, buffer}.size() == 1);
  CHECK_THROWS(errc::invalid, buffer.reinterpret<double>());
  CHECK_THROWS(errc::invalid, buffer.reinterpret<int>(range(2, 2)));
}

TEST_CASE("a buffer takes host memory from its allocator") {
  static std::atomic<int> calls;
  sycl::buffer<int, 1, counting_allocator<int>> buffer(range(3), &calls);
  std::fill_n(sycl::host_accessor(buffer).begin(), 3, 4);
  add(buffer, 1);
  CHECK(contents(buffer) == numbers{5, 5, 5});
  CHECK(calls == 1 && buffer.get_allocator().calls == &calls);
}

TEST_CASE("a buffer keeps its properties, and obeys them") {
  using namespace sycl::property::buffer;
  sycl::queue q;
  std::mutex mutex;
  numbers v{1};
  {
    sycl::buffer buffer(v, {use_host_ptr(), use_mutex(mutex), context_bound(q.get_context())});
    CHECK(buffer.get_property<use_mutex>().get_mutex_ptr() == &mutex);
    CHECK(buffer.get_property<context_bound>().get_context() == q.get_context());
    add(buffer, 1);
    CHECK(sycl::host_accessor(buffer).get_pointer() == v.data());
    sycl::queue foreign(sycl::context(q.get_device()), q.get_device());
    CHECK_THROWS(errc::invalid,
                 foreign.submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h), 0); }));
  }
  CHECK(v[0] == 2 && mutex.try_lock());
  mutex.unlock();

  sycl::buffer<int> bound(1, {context_bound(sycl::context(q.get_device()))});
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(bound, h), 7); });
  CHECK_EQ(sycl::host_accessor(bound)[0], 7);
  CHECK_THROWS(errc::invalid, sycl::buffer(v).get_property<use_mutex>());
}

TEST_CASE("a buffer that cannot exist is an error") {
  const auto touch = [](range<2> size) {
    sycl::buffer<int, 2> buffer(size);
    sycl::host_accessor a(buffer);
  };
  CHECK_THROWS(errc::memory_allocation, touch({1 << 29, 1 << 29}));
  CHECK_THROWS(errc::memory_allocation, touch({1ull << 32, 1ull << 32}));
  touch({0, 1ull << 32});
}

int main() { return check::run_cases(); }
