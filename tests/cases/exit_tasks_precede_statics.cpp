// Host tasks that are queued at exit can use the program's static objects, and one that only a
// static destructor can stop does not keep that destructor from running.
// Beyond SYCL 2020, which does not say what works during exit.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>
#include <sycl/sycl.hpp>
#include <thread>

struct Journal {
  std::string text;
  std::atomic<bool> closed{false};
  ~Journal() {
    std::puts(text == "abcd" ? "ok" : "the journal was destroyed before its tasks had run");
    closed = true;
  }
} journal;

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  for (char letter : {'a', 'b', 'c', 'd'})
    q.submit([&](sycl::handler &h) {
      h.host_task([letter] {
        pause_briefly();
        if (!journal.closed) journal.text += letter;
      });
    });
  q.submit([&](sycl::handler &h) {
    h.host_task([] {
      while (!journal.closed) pause_briefly();
    });
  });
}
