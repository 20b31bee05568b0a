// A program with no SYCL in it can load, use and free a SYCL library again and again. No thread is
// left running in unmapped code, and threads do not pile up.
#include "../../support/windows.hpp"

#include <tlhelp32.h>

int thread_count() {
  const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 thread{};
  thread.dwSize = sizeof thread;
  int count = 0;
  for (BOOL more = Thread32First(snapshot, &thread); more; more = Thread32Next(snapshot, &thread))
    count += thread.th32OwnerProcessID == GetCurrentProcessId();
  CloseHandle(snapshot);
  if (count == 0) fail("Thread32First");
  return count;
}

int main() {
  const int rounds = 6;
  int previous = 0, increases = 0;
  for (int round = 0; round < rounds; ++round) {
    const int got = find<int(int)>(load("libwork.dll"), "work")(round);
    if (got != 2 * (round + 10)) return std::printf("round %d gave %d\n", round, got), 1;
    unload("libwork.dll");
    Sleep(50); // time for a stray thread to wake up
    const int now = thread_count();
    increases += now > previous;
    previous = now;
  }
  if (increases == rounds) return std::printf("threads grow every round, to %d\n", previous), 1;
  std::puts("ok");
}
