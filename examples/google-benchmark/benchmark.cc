// Gives runs.json:
//   c++ -O2 benchmark.cc -lbenchmark -o benchmark
//   ./benchmark --benchmark_repetitions=3 --benchmark_min_time=0.1 --benchmark_out=runs.json
#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

// Each step needs the one before, so the time follows the length whatever the caches hold.
static void hash(benchmark::State& state) {
  std::vector<std::uint8_t> bytes(state.range(0), 1);
  for (auto _ : state) {
    std::uint64_t sum = 0;
    for (std::uint8_t byte : bytes) sum = (sum ^ byte) * 0x100000001b3;
    benchmark::DoNotOptimize(sum);
  }
}

BENCHMARK(hash)->RangeMultiplier(2)->Range(1 << 8, 1 << 12)->Unit(benchmark::kNanosecond);
BENCHMARK(hash)->RangeMultiplier(2)->Range(1 << 13, 1 << 18)->Unit(benchmark::kMicrosecond);
BENCHMARK_MAIN();
