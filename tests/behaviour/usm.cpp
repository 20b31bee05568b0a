// Unified shared memory: allocation, queries, explicit operations and the allocator.
#include <sycl/sycl.hpp>

#include <list>

#include "check.hpp"

using sycl::errc;
using sycl::usm::alloc;

constexpr alloc kinds[] = {alloc::host, alloc::device, alloc::shared};

bool is_aligned(const void *pointer, std::size_t align) {
  return pointer && reinterpret_cast<std::uintptr_t>(pointer) % align == 0;
}

TEST_CASE("a size that is freed and allocated over and over never overlaps what is still in use") {
  constexpr std::size_t count = 600'000;
  sycl::queue q;
  for (int round = 0; round < 6; ++round) {
    int *blocks[] = {sycl::malloc_device<int>(count, q), sycl::malloc_device<int>(count, q)};
    for (int which = 0; which < 2; ++which) q.fill(blocks[which], 2 * round + which, count).wait();
    for (int which = 0; which < 2; ++which) {
      int last = -1;
      q.copy(blocks[which] + count - 1, &last, 1).wait();
      CHECK_EQ(last, 2 * round + which);
      sycl::free(blocks[which], q);
    }
  }
}

TEST_CASE("a kernel works in every kind of memory") {
  sycl::queue q{sycl::property::queue::in_order()};
  for (alloc kind : kinds) {
    int *data = sycl::malloc<int>(100, q, kind);
    std::vector<int> host(100);
    std::iota(host.begin(), host.end(), 0);
    q.copy(host.data(), data, 100);
    q.parallel_for(100, [=](auto i) { data[i] *= 3; });
    q.copy(data, host.data(), 100).wait();
    for (int i = 0; i < 100; ++i) CHECK_EQ(host[i], 3 * i);
    sycl::free(data, q);
  }
}

TEST_CASE("a pointer's kind and device are known anywhere inside it, and only in its context") {
  const sycl::device device;
  const sycl::context context(device), other(device);
  char *pointers[] = {sycl::malloc_host<char>(10, context),
                      static_cast<char *>(sycl::malloc_device(10, device, context)),
                      sycl::aligned_alloc_shared<char>(16, 10, device, context)};
  for (int i = 0; i < 3; ++i) {
    CHECK(sycl::get_pointer_type(pointers[i] + 9, context) == kinds[i]);
    CHECK(sycl::get_pointer_device(pointers[i] + 9, context) == device);
    CHECK(sycl::get_pointer_type(pointers[i], other) == alloc::unknown);
    sycl::free(pointers[i], context);
    CHECK(sycl::get_pointer_type(pointers[i], context) == alloc::unknown);
  }
  CHECK(sycl::get_pointer_type(nullptr, context) == alloc::unknown);
  CHECK_THROWS(errc::invalid, sycl::get_pointer_device(&device, context));
}

TEST_CASE("an allocation is aligned as asked, and as its type needs") {
  struct alignas(1024) page_part {
    char byte;
  };
  sycl::queue q;
  for (alloc kind : kinds) {
    void *bytes = sycl::aligned_alloc(8192, 10, q, kind);
    page_part *typed = sycl::aligned_alloc<page_part>(4, 3, q, kind);
    CHECK(is_aligned(bytes, 8192) && is_aligned(typed, 1024));
    sycl::free(bytes, q);
    sycl::free(typed, q);
  }
}

TEST_CASE("an impossible allocation gives null") {
  sycl::queue q;
  for (alloc kind : kinds) {
    CHECK(!sycl::malloc(std::size_t(1) << 60, q, kind));
    CHECK(!sycl::malloc(~std::size_t(0), q, kind));
    CHECK(!sycl::malloc<double>((std::size_t(1) << 61) + 1, q, kind));
    CHECK(!sycl::aligned_alloc(48, 96, q, kind));
    CHECK(!sycl::aligned_alloc<double>(3, 1, q, kind));
    sycl::free(sycl::malloc(0, q, kind), q);
  }
}

TEST_CASE("freeing what is no allocation is an error") {
  sycl::queue q;
  int local = 0, *data = sycl::malloc_shared<int>(2, q);
  CHECK_THROWS(errc::invalid, sycl::free(&local, q));
  CHECK_THROWS(errc::invalid, sycl::free(data + 1, q));
  sycl::free(data, q);
  CHECK_THROWS(errc::invalid, sycl::free(data, q));
}

template <class T> void check_fill(sycl::queue &q, const T &pattern) {
  constexpr std::size_t count = 1001, size = (count + 2) * sizeof(T);
  auto *data = sycl::malloc_device<unsigned char>(size, q);
  std::vector<unsigned char> got(size), want(size, 0xab);
  for (std::size_t i = 1; i <= count; ++i) std::memcpy(&want[i * sizeof(T)], &pattern, sizeof(T));
  const sycl::event cleared = q.submit([&](sycl::handler &h) { h.memset(data, 0x1ab, size); });
  const sycl::event filled = q.submit([&](sycl::handler &h) {
    h.depends_on(cleared);
    h.fill(data + sizeof(T), T(pattern), count);
  });
  q.memcpy(got.data(), data, size, filled).wait();
  CHECK(got == want);
  sycl::free(data, q);
}

TEST_CASE("a fill of any pattern size writes just its elements") {
  sycl::queue q;
  check_fill(q, 'x');
  check_fill(q, short(0x1234));
  check_fill(q, std::array<char, 3>{1, 2, 3});
  check_fill(q, 1.5f);
  check_fill(q, -2.25);
  check_fill(q, std::array<int, 75>{1, 2, 3, 4});
}

TEST_CASE("operations on no bytes do nothing, and on null memory are errors") {
  sycl::queue q;
  int value = 3;
  q.memcpy(nullptr, nullptr, 0).wait();
  q.fill(nullptr, 1, 0).wait();
  CHECK_THROWS(errc::invalid, q.memcpy(nullptr, &value, 4));
  CHECK_THROWS(errc::invalid, q.memcpy(&value, nullptr, 4));
  CHECK_THROWS(errc::invalid, q.memset(nullptr, 0, 4));
  CHECK_THROWS(errc::invalid, q.fill(&value, 1, (std::size_t(1) << 62) + 1));
  q.wait();
  CHECK_EQ(value, 3);
}

TEST_CASE("standard containers work with usm_allocator") {
  sycl::queue q;
  using shared = sycl::usm_allocator<int, alloc::shared, 256>;
  std::vector<int, shared> values(50, 2, shared(q));
  int *data = values.data();
  q.parallel_for(values.size(), [=](std::size_t i) { data[i] += int(i); }).wait();
  CHECK(is_aligned(data, 256));
  CHECK_EQ(values[49], 51);

  const auto moved = std::move(values);
  values.assign(3, 1);
  CHECK(sycl::get_pointer_type(values.data(), q.get_context()) == alloc::shared);

  std::list<int, sycl::usm_allocator<int, alloc::host>> nodes(3, 7, q);
  CHECK(sycl::get_pointer_type(&nodes.back(), q.get_context()) == alloc::host);
  CHECK(shared(q) == moved.get_allocator() && shared(q) != nodes.get_allocator());
  CHECK(!shared(q).has_property<sycl::property::no_init>());
  CHECK_THROWS(errc::invalid, shared(q).get_property<sycl::property::no_init>());
  CHECK_THROWS(errc::memory_allocation, shared(q).allocate(std::size_t(1) << 58));
}

int main() { return check::run_cases(); }
