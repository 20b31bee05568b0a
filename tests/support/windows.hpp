// What the cases for Windows share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

[[noreturn]] inline void fail(const char *what) {
  std::printf("%s failed with error %lu\n", what, GetLastError());
  std::fflush(stdout);
  std::_Exit(1);
}

// Runs this program again with an argument, and returns its exit status.
inline DWORD run_self(const std::string &argument) {
  char path[4096];
  if (!GetModuleFileNameA(nullptr, path, sizeof path)) fail("GetModuleFileName");
  std::string line = "child " + argument;
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  if (!CreateProcessA(path, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                      &child))
    fail("CreateProcess");
  DWORD status = 0;
  WaitForSingleObject(child.hProcess, INFINITE);
  if (!GetExitCodeProcess(child.hProcess, &status)) fail("GetExitCodeProcess");
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return status;
}

inline HMODULE load(const char *name) {
  const HMODULE library = LoadLibraryA(name);
  if (!library) fail("LoadLibrary");
  return library;
}

template <class Function> Function *find(HMODULE library, const char *name) {
  const FARPROC address = GetProcAddress(library, name);
  if (!address) fail("GetProcAddress");
  return reinterpret_cast<Function *>(reinterpret_cast<void *>(address));
}

// Frees the library, and checks that it has really gone.
inline void unload(const char *name) {
  if (!FreeLibrary(GetModuleHandleA(name)) || GetModuleHandleA(name)) fail("FreeLibrary");
}
