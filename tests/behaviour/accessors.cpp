// Accessors of every kind: indexing, iterators, placeholders, and explicit copies.
#include <sycl/sycl.hpp>

#include "check.hpp"

using sycl::errc;
using sycl::id;
using sycl::range;
using sycl::target;
using mode = sycl::access_mode;
using numbers = std::vector<int>;

numbers counting(std::size_t n) {
  numbers values(n);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <class Expected, class Actual> void has_type(const Actual &) {
  static_assert(std::is_same_v<Expected, Actual>);
}

TEST_CASE("an accessor's type is deduced from its buffer and its tag") {
  sycl::buffer<int, 2> b({4, 4});
  const int constant = 0;
  sycl::buffer<const int> c(&constant, 1);
  sycl::queue().submit([&](sycl::handler &h) {
    has_type<sycl::accessor<int, 2>>(sycl::accessor{b, h});
    has_type<sycl::accessor<const int, 1, mode::read>>(sycl::accessor{c, h});
    has_type<sycl::accessor<int, 2, mode::write>>(
        sycl::accessor{b, h, {2, 2}, {1, 1}, sycl::write_only, {sycl::no_init}});
    has_type<sycl::accessor<int, 2, mode::read, target::host_task>>(
        b.get_access(h, sycl::read_only_host_task));
    has_type<sycl::accessor<int, 2, mode::read>>(b.get_access<mode::read>(h, {2, 2}));
    has_type<sycl::accessor<int, 2>>(b.get_access(h));
    const sycl::accessor<const int, 2> converted = sycl::accessor{b, h};
    static_assert(std::is_same_v<decltype(converted[0][0]), const int &>);
    CHECK_EQ(converted.byte_size(), 64);
  });
  has_type<sycl::host_accessor<int, 2, mode::read>>(
      b.get_host_access(range(1, 1), sycl::read_only));
  static_assert(!std::is_constructible_v<sycl::accessor<int>, decltype(c) &>);
  static_assert(!std::is_convertible_v<sycl::accessor<const int>, sycl::accessor<int>>);
}

TEST_CASE("a ranged accessor applies its offset to ids, subscripts and iterators") {
  numbers v = counting(4 * 5 * 6), want = v;
  {
    sycl::buffer buffer(v.data(), range(4, 5, 6));
    sycl::queue().submit([&](sycl::handler &h) {
      sycl::accessor a(buffer, h, range(2, 3, 4), id(1, 2, 1));
      h.parallel_for(a.get_range(), [=](sycl::item<3> i) {
        a[i] += 1000;
        a[i[0]][i[1]][i[2]] += 1000;
        a.begin()[i.get_linear_id()] += 1000;
        const id<3> at = i.get_id() + a.get_offset();
        a.get_multi_ptr<sycl::access::decorated::no>()[(at[0] * 5 + at[1]) * 6 + at[2]] += 1000;
      });
    });
  }
  for (int z = 1; z < 3; ++z)
    for (int y = 2; y < 5; ++y)
      for (int x = 1; x < 5; ++x) want[(z * 5 + y) * 6 + x] += 4000;
  CHECK(v == want);
}

TEST_CASE("a host accessor is a reversible container of its range") {
  numbers v = counting(12);
  sycl::buffer buffer(v.data(), range(3, 4));
  const sycl::host_accessor a(buffer, range(2, 2), id(1, 1));
  CHECK(numbers(a.begin(), a.end()) == numbers{5, 6, 9, 10});
  CHECK(numbers(a.crbegin(), a.crend()) == numbers{10, 9, 6, 5});
  CHECK(a.cend() - a.begin() == 4 && a.begin() < a.end() && a.get_pointer()[5] == 5);
  std::sort(a.begin(), a.end(), std::greater<>());
  CHECK(a[0][0] == 10 && a[{1, 1}] == 5);
}

TEST_CASE("a zero-dimensional accessor is its buffer's first element") {
  numbers v{20, 1};
  {
    sycl::buffer buffer(v);
    sycl::queue().submit([&](sycl::handler &h) {
      sycl::accessor<int, 0> a(buffer, h);
      sycl::local_accessor<int, 0> local(h);
      h.parallel_for(sycl::nd_range<1>(1, 1), [=](auto) {
        local = a * 2;
        a = local + int(a.size());
      });
    });
    const sycl::host_accessor<int, 0> a(buffer);
    a = a + 1;
  }
  CHECK(v == numbers{42, 1});
}

struct pair_of_accessors {
  int padding;
  sycl::accessor<int> sides[2];
  sycl::accessor<int> unused;

  void operator()(id<1> i) const {
    sycl::accessor<int> left = sides[0], right;
    right = sides[1];
    left.swap(right);
    left[i] += right[i] + (left == sides[1]) + (left != right) + int(unused.size());
  }
};

TEST_CASE("placeholders work inside members and arrays, in command after command") {
  numbers a{1, 2}, b{10, 20};
  {
    sycl::buffer first(a), second(b);
    const pair_of_accessors kernel{0, {sycl::accessor(first), sycl::accessor(second)}, {}};
    CHECK(kernel.sides[0].is_placeholder() && !kernel.unused.is_placeholder());
    CHECK(kernel.unused.empty() && kernel.unused.begin() == kernel.unused.end());
    for (int i = 0; i < 2; ++i)
      sycl::queue().submit([&](sycl::handler &h) {
        h.require(kernel.sides[0]);
        h.require(kernel.sides[0]);
        h.require(kernel.unused);
        h.require(kernel.sides[1]);
        h.parallel_for(2, kernel);
      });
  }
  CHECK(b == numbers{16, 28});
}

TEST_CASE("local accessors do not overlap, and are aligned for their types") {
  numbers v(48);
  {
    sycl::buffer buffer(v.data(), range(4, 12));
    sycl::queue().submit([&](sycl::handler &h) {
      sycl::accessor out(buffer, h, sycl::write_only, sycl::no_init);
      sycl::local_accessor<char> bytes(3, h);
      sycl::local_accessor<sycl::double4, 2> tile({2, 3}, h);
      CHECK(tile.get_range() == range(2, 3) && !out.is_placeholder());
      CHECK(out.has_property<sycl::property::no_init>());
      h.parallel_for(sycl::nd_range<2>({4, 12}, {2, 3}), [=](sycl::nd_item<2> item) {
        const id<2> at = item.get_local_id();
        tile[at].x() = double(item.get_global_linear_id());
        if (at[0] == 0) bytes[at[1]] = char(reinterpret_cast<std::uintptr_t>(tile.begin()) % 32);
        item.barrier();
        const sycl::local_accessor<const sycl::double4, 2> view = tile;
        out[item.get_global_id()] = int(view[1 - at[0]][at[1]][0]) + bytes[at[1]];
      });
    });
  }
  for (int i = 0; i < 48; ++i) CHECK_EQ(v[i], ((i / 12) ^ 1) * 12 + i % 12);
}

TEST_CASE("the accessors of SYCL 1.2.1 work") {
  numbers in = counting(8);
  sycl::buffer<int> input(in.data(), 8), output(8), total(1);
  total.get_access<mode::discard_write>()[0] = 0;
  sycl::queue().submit([&](sycl::handler &h) {
    auto a = input.get_access<mode::read, target::constant_buffer>(h);
    auto b = output.get_access<mode::discard_write>(h);
    auto sum = total.get_access<mode::atomic>(h);
    sycl::accessor<int, 1, mode::read_write, target::local> tile(range(8), h);
    h.parallel_for<class legacy>(sycl::nd_range<1>(8, 8), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      tile.get_pointer()[i] = a.get_pointer()[i];
      item.barrier(sycl::access::fence_space::local_space);
      int *raw = b.get_pointer();
      raw[i] = tile[tile.get_count() - 1 - i];
      sum[0].fetch_add(a[i]);
    });
  });
  const auto part = output.get_access<mode::read>(range(2), id(1));
  CHECK(part[0] == 6 && part[1] == 5 && part.get_size() == 8);
  CHECK_EQ(total.get_access<mode::read>()[0], 28);
}

TEST_CASE("a host accessor holds commands back until its last copy goes") {
  sycl::queue q;
  sycl::buffer<int> buffer(1);
  sycl::host_accessor first(buffer);
  auto second = std::move(first), third = second;
  const sycl::event filled =
      q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h), 2); });
  second = {};
  third[0] = 1;
  CHECK(filled.get_info<sycl::info::event::command_execution_status>() !=
        sycl::info::event_command_status::complete);
  third = {};
  CHECK_EQ(sycl::host_accessor(buffer)[0], 2);
}

TEST_CASE("explicit copies and fills follow the shape of each accessor") {
  sycl::queue q;
  numbers grid = counting(20), packed(6);
  const auto shared = std::shared_ptr<int[]>(new int[6]);
  sycl::buffer source(grid.data(), range(4, 5));
  sycl::buffer<int, 3> cube({2, 2, 4});
  const sycl::accessor window(source, range(2, 3), id(1, 1), sycl::read_only);
  q.copy(window, packed.data());
  q.copy(window, shared);
  q.fill(sycl::accessor(cube), -1);
  q.copy(window, sycl::accessor(cube, range(2, 2, 2), id(0, 0, 1), sycl::write_only));
  q.wait();
  CHECK(packed == numbers{6, 7, 8, 11, 12, 13} && shared[5] == 13);
  const sycl::host_accessor got(cube);
  CHECK(numbers(got.begin(), got.end()) ==
        numbers{-1, 6, 7, -1, -1, 8, 11, -1, -1, 12, 13, -1, -1, -1, -1, -1});

  q.submit([&](sycl::handler &h) { h.copy(packed.data(), source.get_access(h, {4, 1}, {0, 4})); });
  q.submit([&](sycl::handler &h) { h.fill(source.get_access(h, {2, 2}, {2, 0}), 99); });
  q.update_host(sycl::accessor(source)).wait();
  CHECK(grid == numbers{0, 1, 2, 3, 6, 5, 6, 7, 8, 7, 99, 99, 12, 13, 8, 99, 99, 17, 18, 11});
}

TEST_CASE("an impossible accessor or copy is an error") {
  sycl::queue q;
  sycl::buffer<int> small(4), large(8);
  CHECK_THROWS(errc::invalid, sycl::accessor(small, range(5)));
  CHECK_THROWS(errc::invalid, sycl::host_accessor(small, range(2), id(3)));
  CHECK_THROWS(errc::invalid, sycl::accessor(small, range(2), id(~std::size_t(0))));
  CHECK_THROWS(errc::invalid, sycl::accessor(small, sycl::read_only, sycl::no_init));
  CHECK_THROWS(errc::invalid, q.copy(sycl::accessor(large), sycl::accessor(small)));
  CHECK_THROWS(errc::invalid, q.copy(sycl::accessor(large), static_cast<int *>(nullptr)));
  CHECK_THROWS(errc::invalid, q.fill(sycl::accessor<int>(), 1));
  CHECK(sycl::host_accessor(small, range(0), id(4)).empty());
}

int main() { return check::run_cases(); }
