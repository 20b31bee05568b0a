// <cstring>, and what the C++ libraries use of <cwchar>. Every lowering has `strlen` and `memcmp`.
#pragma once

using size_t = decltype(sizeof 0);
constexpr size_t unbounded = -1;

template <class T> static T *find(const T *first, T wanted, size_t count) {
  for (; count != 0; --count, ++first)
    if (*first == wanted) return const_cast<T *>(first);
  return nullptr;
}

extern "C" {

void *memchr(const void *bytes, int byte, size_t count) {
  return find(static_cast<const char *>(bytes), char(byte), count);
}
wchar_t *wmemchr(const wchar_t *text, wchar_t letter, size_t count) {
  return find(text, letter, count);
}

size_t wcslen(const wchar_t *text) { return find(text, L'\0', unbounded) - text; }

size_t strnlen(const char *text, size_t most) {
  const char *end = find(text, '\0', most);
  return end ? end - text : most;
}

int strncmp(const char *a, const char *b, size_t most) {
  for (; most != 0; --most, ++a, ++b)
    if (*a != *b || *a == 0) return static_cast<unsigned char>(*a) - static_cast<unsigned char>(*b);
  return 0;
}
int strcmp(const char *a, const char *b) { return strncmp(a, b, unbounded); }

int wmemcmp(const wchar_t *a, const wchar_t *b, size_t count) {
  for (; count != 0; --count, ++a, ++b)
    if (*a != *b) return *a < *b ? -1 : 1;
  return 0;
}

char *strchr(const char *text, int letter) {
  for (; *text != char(letter); ++text)
    if (*text == 0) return nullptr;
  return const_cast<char *>(text);
}

char *strrchr(const char *text, int letter) {
  const char *last = nullptr;
  do
    if (*text == char(letter)) last = text;
  while (*text++ != 0);
  return const_cast<char *>(last);
}

char *strstr(const char *text, const char *part) {
  for (const size_t length = __builtin_strlen(part); strncmp(text, part, length) != 0; ++text)
    if (*text == 0) return nullptr;
  return const_cast<char *>(text);
}

static size_t span(const char *text, const char *letters, bool among) {
  size_t length = 0;
  while (text[length] != 0 && (strchr(letters, text[length]) != nullptr) == among) ++length;
  return length;
}
size_t strspn(const char *text, const char *letters) { return span(text, letters, true); }
size_t strcspn(const char *text, const char *letters) { return span(text, letters, false); }
char *strpbrk(const char *text, const char *letters) {
  text += strcspn(text, letters);
  return *text != 0 ? const_cast<char *>(text) : nullptr;
}

char *strncpy(char *to, const char *from, size_t count) {
  for (size_t at = 0; at < count; ++at) from += (to[at] = *from) != 0;
  return to;
}
char *strcpy(char *to, const char *from) { return strncpy(to, from, __builtin_strlen(from) + 1); }

char *strncat(char *to, const char *from, size_t most) {
  const size_t length = strnlen(from, most);
  strncpy(to + __builtin_strlen(to), from, length)[length] = 0;
  return to;
}
char *strcat(char *to, const char *from) { return strncat(to, from, unbounded); }

// Their names under _FORTIFY_SOURCE.
char *__strcpy_chk(char *to, const char *from, size_t) { return strcpy(to, from); }
char *__strcat_chk(char *to, const char *from, size_t) { return strcat(to, from); }
char *__strncpy_chk(char *to, const char *from, size_t n, size_t) { return strncpy(to, from, n); }
char *__strncat_chk(char *to, const char *from, size_t n, size_t) { return strncat(to, from, n); }
}
