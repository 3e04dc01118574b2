#include "framework/training/planner/batch_sizes.h"

#include <algorithm>
#include <bit>

namespace keel {
namespace {

// Beyond these sizes, matmuls get no faster and kernel launch overhead no longer matters.
constexpr int64_t kMostTokens = 32768;
constexpr int64_t kMostHeadTokens = 8192;
constexpr int64_t kLeastTokens = 512;
// Down to this size, a smaller micro-batch costs less than computing logits a second time.
constexpr int64_t kEfficientTokens = 8192;
constexpr int64_t kMebibyte = 1 << 20;

// A pipeline idles unless each stage has several micro-batches in a step.
int64_t MostTokens(const SizingRequest& request, const Layout& layout) {
  if (layout.size.pp == 1) return kMostTokens;
  const int64_t share = request.step_tokens / layout.replicas() / (4 * layout.size.pp);
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::clamp<int64_t>(share, 2048, kMostTokens)));
}

class Sizer {
 public:
  Sizer(const SizingRequest& request, const Layout& layout, const std::vector<StageModels>& stages,
        EngineSettings& settings)
      : request_(request),
        layout_(layout),
        stages_(stages),
        settings_(settings),
        job_(request.job) {
    // Evaluation fills its micro-batches however small the global batch is.
    if (request.open.micro_batch_tokens)
      job_.global_batch = std::max(job_.global_batch, layout.ranks() * kMostTokens * 2);
  }

  // Sets the micro-batch size to `tokens`, chooses the other open sizes, and returns whether the
  // job fits in memory. If `keeps_all` is set, no logits may be recomputed.
  bool Try(int64_t tokens, bool keeps_all) {
    const OpenSizes& open = request_.open;
    HeadBudget& head = settings_.head;
    settings_.micro_batch_tokens = tokens;
    const int64_t example =
        DivideRoundingUp(job_.example.tokens, layout_.size.sp * layout_.size.cp);
    const int64_t held = std::clamp(tokens, example, example * job_.global_batch);
    const bool keeps = open.head_kept_bytes && settings_.loss.scope() != Loss::Scope::kToken;
    if (keeps) head.kept_bytes = keeps_all ? LogitBytes(held) : 0;
    if (open.head_chunk_tokens)
      head.chunk_tokens = std::clamp(tokens / 4, kLeastTokens, kMostHeadTokens);
    // A micro-batch that the config fixes cannot shrink, so the head's chunk does.
    while (!open.micro_batch_tokens && open.head_chunk_tokens && !keeps_all && !Fits() &&
           head.chunk_tokens / 2 >= kLeastTokens)
      head.chunk_tokens /= 2;
    if (!Fits()) return false;
    if (!keeps || keeps_all) return true;
    for (head.kept_bytes = LogitBytes(held); !Fits();)
      head.kept_bytes = head.kept_bytes / kMebibyte * 3 / 4 * kMebibyte;
    return true;
  }

 private:
  bool Fits() const {
    return FitsInMemory(job_, settings_, layout_, stages_, UsableBytes(request_.memory_bytes));
  }

  // Returns the size of the logits of `tokens` tokens, rounded up to whole MiB, the config's unit.
  int64_t LogitBytes(int64_t tokens) const {
    const int64_t columns = DivideRoundingUp(job_.models.front().vocabulary, layout_.size.tp);
    const auto bytes = tokens * columns * static_cast<int64_t>(c10::elementSize(settings_.type));
    return std::min(DivideRoundingUp(bytes, kMebibyte), Options::kNoLimit) * kMebibyte;
  }

  const SizingRequest& request_;
  const Layout& layout_;
  const std::vector<StageModels>& stages_;
  EngineSettings& settings_;
  JobSize job_;
};

}  // namespace

double UsableBytes(double memory_bytes) { return std::max(0.85 * memory_bytes - 0x1p31, 0.0); }

bool ChooseBatchSizes(const SizingRequest& request, const Layout& layout,
                      EngineSettings& settings) {
  return ChooseBatchSizes(request, layout, BusiestStages(request.job.models, settings, layout.size),
                          settings);
}

bool ChooseBatchSizes(const SizingRequest& request, const Layout& layout,
                      const std::vector<StageModels>& stages, EngineSettings& settings) {
  const int64_t given_tokens = settings.micro_batch_tokens;
  const HeadBudget given_head = settings.head;
  const bool is_open = request.open.micro_batch_tokens;
  const int64_t most = is_open ? MostTokens(request, layout) : given_tokens;
  Sizer sizer(request, layout, stages, settings);
  for (const bool keeps_all : {true, false}) {
    const int64_t least =
        is_open ? std::min(most, keeps_all ? kEfficientTokens : kLeastTokens) : most;
    for (int64_t tokens = most; tokens >= least; tokens /= 2) {
      if (sizer.Try(tokens, keeps_all)) return true;
    }
  }
  settings.micro_batch_tokens = given_tokens;
  settings.head = given_head;
  return false;
}

}  // namespace keel
