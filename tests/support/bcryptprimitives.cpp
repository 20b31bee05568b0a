// Wine 8 lacks this library of Windows, from which Rust's standard library takes random bytes.
#include <windows.h>

#include <ntsecapi.h>

extern "C" __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T size) {
  return RtlGenRandom(bytes, ULONG(size));
}
