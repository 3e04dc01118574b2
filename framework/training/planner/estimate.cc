#include "framework/training/planner/estimate.h"

#include <algorithm>
#include <cmath>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

double Real(int64_t count) { return static_cast<double>(count); }

// The fraction of a tensor that each of `ranks` ranks sends in an all-gather or a reduce-scatter.
double SentFraction(int ranks) { return 1 - 1.0 / ranks; }

class StageEstimator {
 public:
  StageEstimator(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                 const StageModels& stage)
      : job_(job),
        settings_(settings),
        layout_(layout),
        size_(layout.size),
        stage_(stage.stage),
        compute_size_(Real(c10::elementSize(settings.type))),
        wide_size_(Real(c10::elementSize(WideType(settings.type)))),
        model_(stage.model),
        reference_(stage.reference ? &*stage.reference : nullptr) {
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

  Estimate Run() const {
    return {StateBytes(), ActivationBytes(), SentBytes(), Flops(), SamplingBytes()};
  }
  double MemoryBytes() const { return StateBytes() + std::max(ActivationBytes(), SamplingBytes()); }

 private:
  bool recomputes_all() const { return layout_.recompute == Recompute::kFull; }
  double chunks() const { return settings_.schedule->chunks_per_stage(); }
  // The fraction of a tensor that a rank keeps, if ZeRO shards it from stage `from_stage` on.
  double KeptFraction(int from_stage) const {
    return layout_.zero >= from_stage ? 1.0 / layout_.replicas() : 1;
  }

  double StateBytes() const {
    double each =
        wide_size_ * (settings_.optimizer->state_size() * KeptFraction(1) + KeptFraction(2));
    if (layout_.zero < 3) each += compute_size_;
    if (layout_.zero == 3 || compute_size_ != wide_size_) each += wide_size_ * KeptFraction(1);
    double bytes = model_.weights * each +
                   (reference_ ? reference_->weights * compute_size_ * KeptFraction(3) : 0);
    if (job_.sampling) {
      bytes += Real(job_.sampling->reward_model_weights) / (size_.tp * size_.pp) * compute_size_ *
               KeptFraction(3);
    }

    // Add the temporary buffers for communicating the largest bundle and the layers on either side
    // of it.
    const double arriving = layout_.zero >= 1 ? wide_size_ * SentFraction(layout_.replicas()) : 0;
    const double open = layout_.zero >= 2 ? wide_size_ : 0;
    const double gathered = layout_.zero == 3 ? compute_size_ : 0;
    bytes += model_.largest_bundle * (open + std::max(arriving, gathered));
    return bytes + model_.layer_weights * (open + 2 * gathered);
  }

  double SamplingBytes() const {
    if (!job_.sampling) return 0;
    CacheDemand demand = job_.sampling->demand;
    demand.sequences = DivideRoundingUp(demand.sequences, layout_.replicas());
    const double row_bytes =
        CacheRowBytes(job_.models[0], std::llround(model_.layers), size_.tp, settings_.type);
    const CachePlan plan = CachePlan::For(demand, job_.sampling->limits, row_bytes);
    const double logits = model_.has_head ? Real(plan.response_slots) * model_.vocabulary : 0;
    return Real(plan.rows()) * row_bytes + logits * wide_size_ +
           (layout_.zero == 3 ? model_.weights * compute_size_ : 0);
  }

  double ActivationBytes() const {
    const double input = model_.width / size_.tp;
    const double recomputable = 2 * model_.width + model_.mlp;
    // Attention's output is saved both before and after Ulysses' all-to-all. It is saved in float32
    // too, unless flash attention had no partial results to merge.
    const double merged = job_.flash_attention && size_.cp == 1 ? compute_size_ : wide_size_;
    const double output = (size_.sp > 1 || compute_size_ != merged ? model_.queries : 0) +
                          model_.attended_queries * merged / compute_size_;
    const double layer = 2 * input + recomputable + model_.attended_queries +
                         2 * model_.attended_keys + output + 2 * model_.mlp;
    double kept = layout_.recompute == Recompute::kSelective ? layer - recomputable : layer;
    if (recomputes_all()) kept = input;

    const double later_stages = size_.pp - 1 - stage_;
    const double warmup_passes =
        chunks() == 1 ? later_stages : 2 * later_stages + (chunks() - 1) * size_.pp;
    const double in_flight = std::min(micro_batches_ * chunks(), warmup_passes + 1);
    const double backward = 3 * model_.mlp + 4 * model_.width + (recomputes_all() ? layer : 0);
    return compute_size_ * tokens_ * in_flight * model_.layers / chunks() * kept +
           std::max(
               {compute_size_ * tokens_ * backward, HeadBytes(),
                FlashBackwardBytes() + (recomputes_all() ? compute_size_ * tokens_ * layer : 0)});
  }

  // Flash attention sums the queries' gradient in float32, and gives every query head its own
  // gradients of the keys and values. A deterministic pass has a copy of that sum for each thread
  // block of a sequence and head, and a long sequence alone gets one on every multiprocessor.
  double FlashBackwardBytes() const {
    if (!job_.flash_attention) return 0;
    const auto [longest, multiprocessors] = *job_.flash_attention;
    const double copies = Real(multiprocessors * longest * job_.models[0].head_dim) / size_.cp;
    return tokens_ * model_.attended_queries * (wide_size_ + 4 * compute_size_) +
           copies * wide_size_;
  }

  double HeadBytes() const {
    if (!model_.has_head) return 0;
    const double scored = tokens_ * Real(job_.example.scored_tokens) / Real(job_.example.tokens);
    const double row = model_.vocabulary * wide_size_;
    const double chunk = std::min(scored, Real(settings_.head.chunk_tokens)) * row;
    const bool keeps_logits = settings_.loss.scope() == Loss::Scope::kSequence;
    const double logits =
        std::min(scored * row, std::max(chunk, keeps_logits ? Real(settings_.head.kept_bytes) : 0));
    // A loss's FromLogits is assumed to hold several more copies of a chunk's logits.
    const double from_logits = settings_.loss.needs().logit_values > 0 ? 7 * chunk : 0;
    return logits + from_logits +
           (compute_size_ != wide_size_ ? chunk * compute_size_ / wide_size_ : 0) +
           4 * compute_size_ * tokens_ * model_.width;
  }

  // The bytes sent in one forward pass of one model, for each token that this rank holds.
  double ForwardBytes(const StageModel& share) const {
    const double ulysses =
        2 * (share.attended_queries + share.attended_keys) * SentFraction(size_.sp) * compute_size_;
    const double ring = 2 * share.attended_keys * (size_.cp - 1) * compute_size_;
    const double gather_and_scatter =
        share.width * SentFraction(size_.tp) * (compute_size_ + wide_size_);
    return share.layers * (ulysses + ring + 2 * gather_and_scatter) +
           share.ends * gather_and_scatter / 2;
  }

  // The bytes sent between stages for each token. Every chunk but the model's last sends
  // activations forward, and every chunk but its first sends gradients back.
  double PipelineBytes() const {
    if (size_.pp == 1) return 0;
    const double onward = model_.width + (reference_ ? reference_->width : 0);
    return compute_size_ / size_.tp *
           ((chunks() - (model_.is_last ? 1 : 0)) * onward +
            (chunks() - (stage_ == 0 ? 1 : 0)) * model_.width);
  }

  double SentBytes() const {
    double each = (recomputes_all() ? 3 : 2) * ForwardBytes(model_) + PipelineBytes();
    // The head all-reduces three numbers for each token over tp.
    if (model_.has_head)
      each += Real(std::ssize(job_.models)) * 3 * 2 * SentFraction(size_.tp) * wide_size_;
    if (reference_) each += ForwardBytes(*reference_);
    if (size_.cp > 1) each += model_.layers * 2 * model_.attended_keys * size_.cp * wide_size_;
    if (layout_.recompute == Recompute::kSelective) {
      each += model_.layers * 2 * model_.width * SentFraction(size_.tp) * compute_size_;
    }

    const auto used = [](const StageModel& share) {
      return share.layers * share.layer_weights + share.ends * share.vocabulary * share.width;
    };
    double weights = layout_.zero >= 2 ? micro_batches_ * used(model_) * wide_size_
                                       : model_.weights * wide_size_;
    if (layout_.zero < 3) {
      weights += model_.weights * (layout_.zero == 0 ? wide_size_ : compute_size_);
    } else {
      const double gathered = used(model_) + model_.layers * model_.layer_weights;
      weights += micro_batches_ * compute_size_ * (gathered + (reference_ ? used(*reference_) : 0));
    }
    const double copies = 2 * SentFraction(size_.tp) * model_.unsplit_weights +
                          (model_.shares_table ? model_.vocabulary * model_.width : 0);
    return step_share_ * Real(job_.example.tokens) * each +
           weights * SentFraction(layout_.replicas()) + copies * wide_size_ * KeptFraction(1);
  }

  double Flops() const {
    const auto forward = [&](const StageModel& share, double layer_passes, double head_passes) {
      const Workload& work = job_.example;
      const double layer = Real(work.tokens) * share.layer_weights +
                           2 * Real(work.attended_pairs) * share.attended_queries;
      const double head =
          share.has_head ? Real(work.scored_tokens) * share.vocabulary * share.width : 0;
      return 2 * (layer_passes * share.layers * layer + head_passes * head);
    };
    // Selective recomputation repeats no matmuls, and is assumed to cost a tenth of a forward pass.
    const double recomputed_passes =
        recomputes_all() ? 1 : (layout_.recompute == Recompute::kSelective ? 0.1 : 0);
    const double bubble = (size_.pp - 1) / (chunks() * micro_batches_);
    return step_share_ * (1 + bubble) *
           (forward(model_, 3 + recomputed_passes, 3) +
            (reference_ ? forward(*reference_, 1, 1) : 0));
  }

  const JobSize& job_;
  const EngineSettings& settings_;
  const Layout& layout_;
  const Axes& size_;
  int stage_;
  double compute_size_;  // The bytes of an element in the compute dtype.
  double wide_size_;     // The bytes of an element in the accumulation dtype.
  const StageModel& model_;
  const StageModel* reference_;  // It is null if the job keeps no reference.

  double micro_batches_ = 0;
  double step_share_ = 0;  // The examples' worth of tokens that this rank takes in a step.
  double tokens_ = 0;      // In the fullest micro-batch, on this rank.
};

}  // namespace

Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout) {
  return EstimateRank(job, settings, layout, BusiestStages(job.models, settings, layout.size));
}

Estimate EstimateRank(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                      const std::vector<StageModels>& stages) {
  Estimate worst;
  for (const StageModels& stage : stages) {
    const Estimate each = StageEstimator(job, settings, layout, stage).Run();
    if (each.memory_bytes() > worst.memory_bytes()) {
      worst.state_bytes = each.state_bytes;
      worst.activation_bytes = each.activation_bytes;
      worst.sampling_bytes = each.sampling_bytes;
    }
    worst.sent_bytes = std::max(worst.sent_bytes, each.sent_bytes);
    worst.flops = std::max(worst.flops, each.flops);
  }
  return worst;
}

bool FitsInMemory(const JobSize& job, const EngineSettings& settings, const Layout& layout,
                  const std::vector<StageModels>& stages, double bytes) {
  return std::ranges::all_of(stages, [&](const StageModels& stage) {
    return StageEstimator(job, settings, layout, stage).MemoryBytes() <= bytes;
  });
}

}  // namespace keel
