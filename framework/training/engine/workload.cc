#include "framework/training/engine/workload.h"

#include <chrono>
#include <map>
#include <mutex>

#include <ATen/ATen.h>

#include "framework/compute/kernels/matmul.h"

namespace keel {

Workload Workload::Of(const Example& example) {
  const auto triangle = [](int64_t n) { return n * (n + 1) / 2; };
  const int64_t shared = std::max<int64_t>(std::ssize(example.prompt) - 1, 0);
  Workload work = {.tokens = shared, .attended_pairs = triangle(shared)};
  for (size_t i = 0; i < example.responses.size(); ++i) {
    const int64_t rows = std::ssize(example.responses[i]) - (example.prompt.empty() ? 1 : 0);
    work += {rows, example.CountScored(i), triangle(rows) + rows * shared};
  }
  return work;
}

Workload& Workload::operator+=(const Workload& other) {
  tokens += other.tokens;
  scored_tokens += other.scored_tokens;
  attended_pairs += other.attended_pairs;
  return *this;
}

// A window is taken to be full for every token, unless that would be more than all pairs.
double Workload::MeanPairsOfLayer(const ModelShape& shape) const {
  const auto all = static_cast<double>(attended_pairs);
  const double in_window =
      std::min(all, static_cast<double>(tokens) * static_cast<double>(shape.window));
  return std::lerp(all, in_window,
                   static_cast<double>(shape.window_layers) /
                       static_cast<double>(std::max<int64_t>(shape.layers, 1)));
}

double Workload::ForwardFlops(const ModelShape& shape) const {
  const auto times = [](int64_t a, int64_t b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  return 2 *
         (times(tokens, shape.layers * shape.layer_weights()) +
          MeanPairsOfLayer(shape) * times(2 * shape.layers, shape.query_heads * shape.head_dim) +
          times(scored_tokens, shape.head_weights()));
}

double Workload::TrainingFlops(const ModelShape& shape, const TrainedShare& trained) const {
  const auto layers = static_cast<double>(shape.layers);
  const double backward = std::min(layers, trained.backward_layers);
  const double linear =
      2 * static_cast<double>(tokens) * static_cast<double>(shape.layer_weights());
  const double attention =
      4 * MeanPairsOfLayer(shape) * static_cast<double>(shape.query_heads * shape.head_dim);
  const double head =
      2 * static_cast<double>(scored_tokens) * static_cast<double>(shape.head_weights());
  return linear * trained.MatmulPasses(layers) + attention * (layers + 2 * backward) +
         head * (trained.head ? 3 : 2);
}

double MatmulFlopsPerSecond(const Device& kind, const at::TensorOptions& options) {
  static std::mutex mutex;
  static std::map<std::pair<c10::DeviceType, at::ScalarType>, double> measured;
  const std::scoped_lock lock(mutex);
  double& best = measured[{options.device().type(), options.dtype().toScalarType()}];
  if (best > 0) return best;

  // Double the size until the fastest of a few matmuls takes long enough to time.
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  Seconds fastest{};
  for (int64_t size = 128; fastest < std::chrono::milliseconds(5); size *= 2) {
    const at::Tensor matrix = at::ones({size, size}, options);
    const at::Tensor result = at::empty_like(matrix);
    fastest = Seconds::max();
    for (int attempt = 0; attempt < 5; ++attempt) {
      const Clock::time_point start = Clock::now();
      Multiply(result, matrix, matrix);
      kind.WaitUntilIdle();
      fastest = std::min<Seconds>(fastest, Clock::now() - start);
    }
    best = std::max(best, 2 * std::pow(size, 3) / fastest.count());
  }
  return best;
}

}  // namespace keel
