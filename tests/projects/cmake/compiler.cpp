const char *compiler() {
#ifdef __clang__
  return "clang";
#else
  return "gcc";
#endif
}
