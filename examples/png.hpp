// Writes a PNG file without compression, so that the examples need no library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace png {

struct Pixel {
  std::uint8_t red, green, blue;
};

inline std::string big_endian(std::uint32_t n) {
  return {char(n >> 24), char(n >> 16), char(n >> 8), char(n)};
}

inline std::string chunk(const char *type, const std::string &data) {
  std::uint32_t crc = ~0u;
  for (unsigned char byte : type + data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return big_endian(data.size()) + type + data + big_endian(~crc);
}

// A zlib stream of stored blocks.
inline std::string stored(const std::string &data) {
  std::string stream = "\x78\x01";
  for (std::size_t at = 0; at < data.size(); at += 0xffff) {
    const std::size_t size = std::min<std::size_t>(0xffff, data.size() - at);
    const bool last = at + size == data.size();
    stream += {char(last), char(size), char(size >> 8), char(~size), char(~size >> 8)};
    stream.append(data, at, size);
  }
  std::uint32_t sum = 1, sum_of_sums = 0;
  for (unsigned char byte : data) {
    sum = (sum + byte) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  return stream + big_endian(sum_of_sums << 16 | sum);
}

// Returns whether the whole file was written.
inline bool write(const char *path, const Pixel *pixels, std::size_t width, std::size_t height) {
  std::string rows;
  for (std::size_t y = 0; y < height; ++y) {
    rows += '\0'; // no filter
    rows.append(reinterpret_cast<const char *>(pixels + y * width), width * sizeof(Pixel));
  }
  const std::string eight_bit_rgb{8, 2, 0, 0, 0};
  std::ofstream file{path, std::ios::binary};
  file << "\x89PNG\r\n\x1a\n"
       << chunk("IHDR", big_endian(width) + big_endian(height) + eight_bit_rgb)
       << chunk("IDAT", stored(rows)) << chunk("IEND", "");
  return file.flush().good();
}

} // namespace png
