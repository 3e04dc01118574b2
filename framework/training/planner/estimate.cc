#include "framework/training/planner/estimate.h"

#include <algorithm>
#include <cmath>

#include "framework/compute/kernels/autograd.h"
#include "framework/training/engine/chunks.h"

namespace keel {
namespace {

double Real(int64_t count) { return static_cast<double>(count); }

// The part of a message that leaves a rank when a group of `ranks` gathers or scatters it.
double Leaving(int ranks) { return 1 - 1.0 / ranks; }

// One model on one stage. Sizes are in elements, and those of activations are for each token.
struct Share {
  Share(const ModelShape& shape, const EngineSettings& settings, const Axes& size, int stage) {
    const std::vector<int64_t> depths = LayersOfChunks(shape, settings, size.pp);
    for (int chunk = stage; chunk < std::ssize(depths); chunk += size.pp)
      layers += Real(depths[chunk]);

    const Heads heads =
        Heads{{0, shape.query_heads}, shape.query_heads / shape.key_heads}.Part(0, size.tp);
    const double head_dim = Real(shape.head_dim);
    width = Real(shape.width);
    mlp = Real(shape.mlp_width) / size.tp;
    vocabulary = Real(shape.vocabulary) / size.tp;
    queries = Real(heads.queries.size()) * head_dim;
    for (int rank = 0; rank < size.sp; ++rank) {
      const Heads part = heads.Part(rank, size.sp);
      const int64_t keys = part.is_even() ? part.keys().size() : part.queries.size();
      attended_queries = std::max(attended_queries, Real(part.queries.size() * size.sp) * head_dim);
      attended_keys = std::max(attended_keys, Real(keys * size.sp) * head_dim);
    }

    const bool splits_keys = shape.key_heads % size.tp == 0;
    const double key_weights =
        2 * width * Real(shape.key_heads) * head_dim / (splits_keys ? size.tp : 1);
    layer_weights = width * (2 * queries + Real(shape.mlp_matrices) * mlp + 2) + key_weights;
    unsplit_weights = layers * (2 * width + (splits_keys ? 0 : key_weights));
    is_last = stage + 1 == size.pp;
    has_head = is_last && shape.has_logits;
    ends = static_cast<int>(stage == 0) + static_cast<int>(has_head);
    const int tables = shape.tied ? std::min(ends, 1) : ends;
    shares_table = shape.tied && ends == 1;
    weights = layers * layer_weights + tables * vocabulary * width;
    largest_bundle = std::max(layer_weights, tables > 0 ? vocabulary * width : 0);
  }

  double layers = 0;
  bool is_last = false;
  bool has_head = false;
  int ends = 0;               // How many of the embedding and the head it has.
  bool shares_table = false;  // With the other end of the pipeline.
  double width = 0;
  double mlp = 0;
  double vocabulary = 0;
  double queries = 0;
  double attended_queries = 0;  // Inside attention, on the sp rank with the most heads.
  double attended_keys = 0;

  double layer_weights = 0;
  double weights = 0;
  double unsplit_weights = 0;  // Whose gradients are summed over tp.
  double largest_bundle = 0;
};

class StageEstimator {
 public:
  StageEstimator(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                 int stage)
      : job_(job),
        settings_(settings),
        layout_(layout),
        size_(layout.size),
        stage_(stage),
        narrow_(Real(c10::elementSize(settings.type))),
        wide_(Real(c10::elementSize(WideType(settings.type)))),
        model_(job.models[0], settings, size_, stage) {
    if (job.models.size() > 1) reference_.emplace(job.models[1], settings, size_, stage);
    const int sharing = size_.sp * size_.cp;
    const int64_t examples = DivideRoundingUp(job.global_batch, size_.dp);
    const int64_t packed = std::clamp<int64_t>(
        settings.micro_batch_tokens * sharing / job.example.tokens, 1, examples);
    micro_batches_ = Real(DivideRoundingUp(examples, packed));
    step_share_ = Real(examples) / sharing;
    // Shorter examples would fill the budget better, and so take more memory.
    tokens_ = Real(std::clamp(settings.micro_batch_tokens * sharing, job.example.tokens,
                              examples * job.example.tokens)) /
              sharing;
  }

  Estimate Run() const { return {StateBytes(), ActivationBytes(), SentBytes(), Flops()}; }

 private:
  bool recomputes_all() const { return layout_.recompute == Recompute::kFull; }
  double chunks() const { return settings_.schedule->chunks_per_stage(); }
  // The part of something that a rank keeps, if ZeRO shards it from this stage on.
  double Kept(int from_stage) const {
    return layout_.zero >= from_stage ? 1.0 / layout_.replicas() : 1;
  }

  double StateBytes() const {
    double each = wide_ * (settings_.optimizer->state_size() * Kept(1) + Kept(2));
    if (layout_.zero < 3) each += narrow_;
    if (layout_.zero == 3 || narrow_ != wide_) each += wide_ * Kept(1);
    double bytes =
        model_.weights * each + (reference_ ? reference_->weights * narrow_ * Kept(3) : 0);

    // The largest bundle on its way, and the layers on either side of it.
    const double arriving = layout_.zero >= 1 ? wide_ * Leaving(layout_.replicas()) : 0;
    const double open = layout_.zero >= 2 ? wide_ : 0;
    const double gathered = layout_.zero == 3 ? narrow_ : 0;
    bytes += model_.largest_bundle * (open + std::max(arriving, gathered));
    return bytes + model_.layer_weights * (open + 2 * gathered);
  }

  double ActivationBytes() const {
    const double input = model_.width / size_.tp;
    const double cheap = 2 * model_.width + model_.mlp;
    // Attention's output is kept on both sides of Ulysses' exchange. It is kept in float32 too,
    // unless flash attention had nothing to merge.
    const double merged = job_.flash_attention && size_.cp == 1 ? narrow_ : wide_;
    const double output = (size_.sp > 1 || narrow_ != merged ? model_.queries : 0) +
                          model_.attended_queries * merged / narrow_;
    const double layer = 2 * input + cheap + model_.attended_queries + 2 * model_.attended_keys +
                         output + 2 * model_.mlp;
    double kept = layout_.recompute == Recompute::kSelective ? layer - cheap : layer;
    if (recomputes_all()) kept = input;

    const double later_stages = size_.pp - 1 - stage_;
    const double head_start =
        chunks() == 1 ? later_stages : 2 * later_stages + (chunks() - 1) * size_.pp;
    const double alive = std::min(micro_batches_ * chunks(), head_start + 1);
    const double backward = 3 * model_.mlp + 4 * model_.width + (recomputes_all() ? layer : 0);
    return narrow_ * tokens_ * alive * model_.layers / chunks() * kept +
           std::max({narrow_ * tokens_ * backward, HeadBytes(),
                     FlashBackwardBytes() + (recomputes_all() ? narrow_ * tokens_ * layer : 0)});
  }

  // Flash attention sums the queries' gradient in float32, and gives every query head its own
  // gradients of the keys and values. A deterministic pass has a copy of that sum for each thread
  // block of a sequence and head, and a long sequence alone gets one on every multiprocessor.
  double FlashBackwardBytes() const {
    if (!job_.flash_attention) return 0;
    const auto [longest, multiprocessors] = *job_.flash_attention;
    const double copies = Real(multiprocessors * longest * job_.models[0].head_dim) / size_.cp;
    return tokens_ * model_.attended_queries * (wide_ + 4 * narrow_) + copies * wide_;
  }

  double HeadBytes() const {
    if (!model_.has_head) return 0;
    const double scored = tokens_ * Real(job_.example.scored_tokens) / Real(job_.example.tokens);
    const double row = model_.vocabulary * wide_;
    const double chunk = std::min(scored, Real(settings_.head.chunk_tokens)) * row;
    const bool waits = settings_.loss.scope() == Loss::Scope::kSequence;
    const double logits =
        std::min(scored * row, std::max(chunk, waits ? Real(settings_.head.kept_bytes) : 0));
    // A loss's own function is taken to hold a few more copies of a chunk.
    const double mapped = settings_.loss.needs().logit_values > 0 ? 7 * chunk : 0;
    return logits + mapped + (narrow_ != wide_ ? chunk * narrow_ / wide_ : 0) +
           4 * narrow_ * tokens_ * model_.width;
  }

  // For each token that this rank holds, in one forward pass of one model.
  double ForwardBytes(const Share& share) const {
    const double ulysses =
        2 * (share.attended_queries + share.attended_keys) * Leaving(size_.sp) * narrow_;
    const double ring = 2 * share.attended_keys * (size_.cp - 1) * narrow_;
    const double gather_and_scatter = share.width * Leaving(size_.tp) * (narrow_ + wide_);
    return share.layers * (ulysses + ring + 2 * gather_and_scatter) +
           share.ends * gather_and_scatter / 2;
  }

  // For each token: activations go on from every chunk but the model's last, and gradients go back
  // from every chunk but its first.
  double PipelineBytes() const {
    if (size_.pp == 1) return 0;
    const double onward = model_.width + (reference_ ? reference_->width : 0);
    return narrow_ / size_.tp *
           ((chunks() - (model_.is_last ? 1 : 0)) * onward +
            (chunks() - (stage_ == 0 ? 1 : 0)) * model_.width);
  }

  double SentBytes() const {
    double each = (recomputes_all() ? 3 : 2) * ForwardBytes(model_) + PipelineBytes();
    // The head sums three numbers over tp.
    if (model_.has_head) each += Real(std::ssize(job_.models)) * 3 * 2 * Leaving(size_.tp) * wide_;
    if (reference_) each += ForwardBytes(*reference_);
    if (size_.cp > 1) each += model_.layers * 2 * model_.attended_keys * size_.cp * wide_;
    if (layout_.recompute == Recompute::kSelective) {
      each += model_.layers * 2 * model_.width * Leaving(size_.tp) * narrow_;
    }

    const auto used = [](const Share& share) {
      return share.layers * share.layer_weights + share.ends * share.vocabulary * share.width;
    };
    double weights =
        layout_.zero >= 2 ? micro_batches_ * used(model_) * wide_ : model_.weights * wide_;
    if (layout_.zero < 3) {
      weights += model_.weights * (layout_.zero == 0 ? wide_ : narrow_);
    } else {
      const double gathered = used(model_) + model_.layers * model_.layer_weights;
      weights += micro_batches_ * narrow_ * (gathered + (reference_ ? used(*reference_) : 0));
    }
    const double copies = 2 * Leaving(size_.tp) * model_.unsplit_weights +
                          (model_.shares_table ? model_.vocabulary * model_.width : 0);
    return step_share_ * Real(job_.example.tokens) * each + weights * Leaving(layout_.replicas()) +
           copies * wide_ * Kept(1);
  }

  double Flops() const {
    const auto forward = [&](const Share& share, double layer_passes, double head_passes) {
      const Workload& work = job_.example;
      const double layer = Real(work.tokens) * share.layer_weights +
                           2 * Real(work.attended_pairs) * share.attended_queries;
      const double head =
          share.has_head ? Real(work.scored_tokens) * share.vocabulary * share.width : 0;
      return 2 * (layer_passes * share.layers * layer + head_passes * head);
    };
    // The selective kind has no products, and is taken to cost a tenth of a forward pass.
    const double again =
        recomputes_all() ? 1 : (layout_.recompute == Recompute::kSelective ? 0.1 : 0);
    const double bubble = (size_.pp - 1) / (chunks() * micro_batches_);
    return step_share_ * (1 + bubble) *
           (forward(model_, 3 + again, 3) + (reference_ ? forward(*reference_, 1, 1) : 0));
  }

  const JobSize& job_;
  const EngineSettings& settings_;
  const Layout& layout_;
  const Axes& size_;
  int stage_;
  double narrow_;  // Bytes of a number as it is computed, and as it is summed.
  double wide_;
  Share model_;
  std::optional<Share> reference_;

  double micro_batches_ = 0;
  double step_share_ = 0;  // The examples' worth of tokens that this rank takes in a step.
  double tokens_ = 0;      // In the fullest micro-batch, on this rank.
};

}  // namespace

Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout) {
  Estimate worst;
  for (int stage = 0; stage < layout.size.pp; ++stage) {
    const Estimate each = StageEstimator(job, settings, layout, stage).Run();
    if (each.memory_bytes() > worst.memory_bytes()) {
      worst.state_bytes = each.state_bytes;
      worst.activation_bytes = each.activation_bytes;
    }
    worst.sent_bytes = std::max(worst.sent_bytes, each.sent_bytes);
    worst.flops = std::max(worst.flops, each.flops);
  }
  return worst;
}

}  // namespace keel
