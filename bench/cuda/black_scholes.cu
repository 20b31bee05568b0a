// ../black_scholes.cpp in CUDA: one option for each thread, with the precise maths functions.
#include "harness.cuh"

constexpr float rate = 0.03f, volatility = 0.25f;

// Returns the prices of the call and of the put. The check runs it in double precision.
template <class T> __host__ __device__ void price(T spot, T strike, T years, T &call, T &put) {
  const auto cdf = [](T x) { return T(0.5) + T(0.5) * std::erf(x * T(0.70710678)); };
  const T spread = volatility * std::sqrt(years);
  const T d1 = (std::log(spot / strike) + rate * years) / spread + T(0.5) * spread;
  const T discounted = strike * std::exp(-rate * years);
  call = spot * cdf(d1) - discounted * cdf(d1 - spread);
  put = call - spot + discounted;
}

__global__ void price_all(const float *__restrict__ spot, const float *__restrict__ strike,
                          const float *__restrict__ years, float *__restrict__ call,
                          float *__restrict__ put, std::size_t n) {
  const std::size_t i = twin::thread_index();
  if (i < n) price(spot[i], strike[i], years[i], call[i], put[i]);
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 22, twin::scale(argc, argv));
  twin::Random random{5};
  const auto spots = random.uniform(n, 20, 120), strikes = random.uniform(n, 20, 120);
  const auto terms = random.uniform(n, 0.25f, 8);
  const twin::DeviceArray<float> spot{spots}, strike{strikes}, years{terms}, call{n}, put{n};

  const double seconds = twin::median_seconds([&] {
    price_all<<<twin::blocks_for(n), twin::block>>>(spot.get(), strike.get(), years.get(),
                                                    call.get(), put.get(), n);
  });

  const auto calls = call.to_host(), puts = put.to_host();
  twin::sample(n, 1 << 20, [&](std::size_t i) {
    double want_call, want_put;
    price<double>(spots[i], strikes[i], terms[i], want_call, want_put);
    twin::check_near(i, calls[i], want_call, 1e-5 * (spots[i] + strikes[i]));
    twin::check_near(i, puts[i], want_put, 1e-5 * (spots[i] + strikes[i]));
  });
  twin::report_ms("black_scholes", seconds);
}
