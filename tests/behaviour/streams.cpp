// What kernels print through sycl::stream and printf.
#include <sycl/sycl.hpp>

#include <unistd.h>

#include "check.hpp"

// What reaches the standard output while the command group runs.
template <class CommandGroup> std::string printed(CommandGroup command_group) {
  sycl::queue q; // a driver may print as it starts
  std::FILE *file = std::tmpfile();
  std::fflush(stdout);
  const int original = dup(STDOUT_FILENO);
  dup2(fileno(file), STDOUT_FILENO);
  const auto restore = [&] {
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
  };
  try {
    q.submit(command_group).wait_and_throw();
  } catch (...) {
    restore();
    throw;
  }
  restore();

  std::string text;
  std::rewind(file);
  for (int c; (c = std::fgetc(file)) != EOF;) text += char(c);
  std::fclose(file);
  return text;
}

template <class Print> std::string printed_once(Print print) {
  return printed([&](sycl::handler &h) {
    sycl::stream out(1024, 256, h);
    h.single_task([=] { print(out); });
  });
}

TEST_CASE("a stream prints text, numbers and vectors") {
  CHECK_EQ(printed_once([](const sycl::stream &out) {
             out << "a text that is longer than two records" << "" << ' ' << -12 << ' ' << ~0ull
                 << ' ' << short(-3) << ' ' << true << ' ' << 1.5f << ' ' << -0.125 << ' '
                 << sycl::half(2.5f) << ' ' << sycl::int3(1, 2, 3) << ' '
                 << sycl::float2(4, 5).swizzle<1, 0>() << ' ' << sycl::id(6, 7) << sycl::range(8)
                 << sycl::id(9) << sycl::endl;
           }),
           "a text that is longer than two records -12 18446744073709551615 -3 true 1.5 -0.125 2.5 "
           "1, 2, 3 5, 4 {6, 7}{8}{9}\n");
}

TEST_CASE("a stream prints bytes as numbers, and any pointer as an address") {
  CHECK_EQ(printed_once([](const sycl::stream &out) {
             out << sycl::vec(std::byte{7}, std::byte{200}) << ' '
                 << reinterpret_cast<volatile char *>(0x10);
           }),
           "7, 200 0x10");
}

TEST_CASE("manipulators change how numbers look") {
  CHECK_EQ(printed_once([](const sycl::stream &out) {
             out << sycl::hex << 255 << ' ' << sycl::showbase << 255 << ' ' << sycl::oct << 8 << ' '
                 << sycl::dec << sycl::showpos << 5 << sycl::noshowpos << ' ' << sycl::fixed
                 << sycl::setprecision(2) << 3.14159 << ' ' << sycl::scientific << 1234.0 << ' '
                 << reinterpret_cast<int *>(0xab0) << sycl::setw(4) << 7;
           }),
           "ff 0xff 010 +5 3.14 1.23e+03 0xab0   7");
}

TEST_CASE("the lines of different work-items never mix") {
  std::istringstream text(printed([](sycl::handler &h) {
    sycl::stream out(8192, 64, h);
    CHECK(out.size() == 8192 && out.get_work_item_buffer_size() == 64);
    h.parallel_for(sycl::nd_range<2>({10, 20}, {5, 4}), [=](sycl::nd_item<2> item) {
      out << item.get_global_linear_id() << " is";
      item.barrier();
      out << ' ' << item.get_global_id() << sycl::endl;
    });
  }));
  std::vector<std::string> got, want;
  for (std::string line; std::getline(text, line);) got.push_back(line);
  for (int i = 0; i < 200; ++i)
    want.push_back(std::to_string(i) + " is {" + std::to_string(i / 20) + ", " +
                   std::to_string(i % 20) + "}");
  CHECK(std::is_permutation(got.begin(), got.end(), want.begin(), want.end()));
}

std::string print_letters(std::size_t room, std::size_t count) {
  return printed([&](sycl::handler &h) {
    sycl::stream out(room, 16, h);
    h.parallel_for(count, [=](auto) { out << 'x' << sycl::flush; });
  });
}

TEST_CASE("a stream holds as many characters as it was sized for") {
  CHECK_EQ(print_letters(3000, 3000), std::string(3000, 'x'));
}

TEST_CASE("what does not fit in a stream is dropped") {
  const std::string text = print_letters(16, 1000000);
  CHECK(text.size() < 1000000 && text.find_first_not_of('x') == std::string::npos);
}

TEST_CASE("DPC++'s printf prints") {
  CHECK_EQ(printed([](sycl::handler &h) {
             h.single_task([] {
               sycl::ext::oneapi::experimental::printf("plain\n");
               sycl::ext::oneapi::experimental::printf("%d %.1f %s\n", 4, 0.5f, "text");
             });
           }),
           "plain\n4 0.5 text\n");
}

int main() { return check::run_cases(); }
