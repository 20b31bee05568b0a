// Draws the Mandelbulb fractal by marching one ray for each pixel, on the default device.
//
//   falx++ -O3 mandelbulb.cpp -o mandelbulb && ./mandelbulb picture.png
#include <sycl/sycl.hpp>

#include "png.hpp"

#include <chrono>
#include <complex>
#include <cstdio>
#include <vector>

using sycl::float3;

constexpr std::size_t width = 1280, height = 800;

struct Sample {
  float distance; // to the surface, at most
  float trap;     // how near the orbit came to the origin, which picks the colour
};

std::complex<float> eighth_power(float real, float imaginary) {
  for (int i = 0; i < 3; ++i) {
    const float next = real * real - imaginary * imaginary;
    imaginary *= 2 * real;
    real = next;
  }
  return {real, imaginary};
}

// Iterates z = z^8 + point, where a power multiplies both spherical angles.
Sample probe(float3 point) {
  float3 z = point;
  float squared = sycl::dot(z, z), slope = 1, trap = squared;
  for (int i = 0; i < 5 && squared < 64; ++i) {
    slope = 8 * squared * squared * squared * sycl::sqrt(squared) * slope + 1;
    const float across = sycl::sqrt(z.x() * z.x() + z.z() * z.z()) + 1e-9f;
    const auto tilt = eighth_power(z.y(), across);
    const auto turn = eighth_power(z.z() / across, z.x() / across);
    z = point + float3{tilt.imag() * turn.imag(), tilt.real(), tilt.imag() * turn.real()};
    squared = sycl::dot(z, z);
    trap = sycl::fmin(trap, squared);
  }
  return {0.25f * sycl::log(squared) * sycl::sqrt(squared) / slope, trap};
}

float3 normal_at(float3 point) {
  const auto along = [=](float3 corner) { return corner * probe(point + corner * 4e-4f).distance; };
  return sycl::normalize(along({1.f, -1.f, -1.f}) + along({-1.f, -1.f, 1.f}) +
                         along({-1.f, 1.f, -1.f}) + along({1.f, 1.f, 1.f}));
}

// From 0 in full shadow to 1 in full light.
float light_reaching(float3 point, float3 towards_light) {
  float light = 1;
  for (float t = 0.01f; t < 1.2f && light > 0.01f;) {
    const float distance = probe(point + towards_light * t).distance;
    light = sycl::fmin(light, 16 * distance / t);
    t += sycl::clamp(distance, 0.01f, 0.2f);
  }
  return sycl::fmax(light, 0.f);
}

float3 trace(float3 eye, float3 ray, float3 background) {
  float t = 1;
  for (int step = 0; step < 200 && t < 4; ++step) {
    const float3 point = eye + ray * t;
    const Sample sample = probe(point);
    if (sample.distance > 3e-4f * t) {
      t += sycl::fmin(sample.distance, 0.3f);
      continue;
    }
    const float3 normal = normal_at(point), sun = sycl::normalize(float3{0.9f, 0.8f, 0.05f});
    const float outward = sycl::clamp(1.7f * sample.trap - 0.6f, 0.f, 1.f);
    const float3 paint =
        float3{0.02f, 0.3f, 0.42f} * (1 - outward) + float3{0.95f, 0.42f, 0.1f} * outward;
    const float open = sycl::clamp(probe(point + normal * 0.04f).distance / 0.03f, 0.f, 1.f);
    const float lit = sycl::fmax(sycl::dot(normal, sun), 0.f) * light_reaching(point, sun);
    const float facing = sycl::fmax(sycl::dot(normal, sycl::normalize(sun - ray)), 0.f);
    return paint * (float3{0.2f, 0.26f, 0.4f} * open + 1.2f * lit) +
           0.7f * lit * sycl::pow(facing, 32.f);
  }
  return background;
}

png::Pixel shade(float x, float y) {
  const float3 eye{1.5f, 1.35f, 2.f}, forward = sycl::normalize(-eye);
  const float3 right = sycl::normalize(sycl::cross(forward, float3{0.f, 1.f, 0.f}));
  const float3 up = sycl::cross(right, forward);
  const float3 ray = sycl::normalize(forward * 1.12f + right * x + up * y);
  const float3 colour =
      trace(eye, ray, float3{0.015f, 0.022f, 0.05f} / (0.4f + 4 * (x * x + y * y)));
  const auto encode = [](float c) { return std::uint8_t(255 * sycl::sqrt(sycl::fmin(c, 1.f))); };
  return {encode(colour.x()), encode(colour.y()), encode(colour.z())};
}

// Returns the seconds that it took.
double draw(sycl::queue &q, std::vector<png::Pixel> &pixels) {
  const auto start = std::chrono::steady_clock::now();
  {
    sycl::buffer picture{pixels.data(), sycl::range{height, width}};
    q.submit([&](sycl::handler &h) {
      sycl::accessor out{picture, h, sycl::write_only, sycl::no_init};
      h.parallel_for(picture.get_range(), [=](sycl::id<2> at) {
        out[at] = shade((at[1] - 0.5f * width) / height, 0.5f - float(at[0]) / height);
      });
    });
  }
  q.throw_asynchronous();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

int main(int argc, char **argv) try {
  const char *path = argc > 1 ? argv[1] : "mandelbulb.png";
  sycl::queue q;
  std::printf("device:  %s\n", q.get_device().get_info<sycl::info::device::name>().c_str());

  std::vector<png::Pixel> pixels(width * height);
  draw(q, pixels); // The first launch also compiles the kernel for the device.
  const double seconds = draw(q, pixels);
  std::printf("speed:   %zu x %zu pixels in %.1f ms, %.1f million rays a second\n", width, height,
              seconds * 1e3, pixels.size() / seconds / 1e6);

  if (!png::write(path, pixels.data(), width, height)) {
    std::perror(path);
    return 1;
  }
  std::printf("picture: %s\n", path);
} catch (const sycl::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
