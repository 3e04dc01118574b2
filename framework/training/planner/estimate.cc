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
        model_(stage.model.WithExpertsOverRanks(layout.ep)) {
    if (stage.reference) reference_ = stage.reference->WithExpertsOverRanks(layout.ep);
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
    const GroupTraffic sent = Sent();
    return {StateBytes(), ActivationBytes(), sent.total(), Flops(), SamplingBytes(), sent};
  }
  double MemoryBytes() const { return StateBytes() + std::max(ActivationBytes(), SamplingBytes()); }

 private:
  bool recomputes_all() const { return layout_.recompute == Recompute::kFull; }
  double chunks() const { return settings_.schedule->chunks_per_stage(); }
  // One over the number of ranks that hold the same weight, on average over this rank's weights.
  // An expert has ep times fewer replicas than the rest.
  double OwnedFraction() const {
    const double experts = model_.layers * model_.expert_weights / model_.weights;
    return (1 + experts * (layout_.ep - 1)) / layout_.replicas();
  }

  // The fraction of a tensor that a rank keeps, if ZeRO shards it from stage `from_stage` on.
  double KeptFraction(int from_stage) const {
    return layout_.zero >= from_stage ? OwnedFraction() : 1;
  }

  // Whether the balance loss needs a forward pass of its own, to count each expert's tokens.
  bool has_counting_pass() const {
    const BalanceSettings& balance = settings_.balance;
    return balance.coefficient > 0 && !balance.uses_previous_counts &&
           (micro_batches_ > 1 || size_.pp > 1);
  }

  // It is not known which stage has the trained layers, so each is taken to have all that it can.
  double TrainedLayerWeights() const {
    return job_.trained.TrainedLayers(model_.layers) * model_.layer_weights;
  }
  double BackwardLayers() const { return std::min(model_.layers, job_.trained.backward_layers); }
  // How many of the embedding and the head this stage trains. A tied table counts twice.
  int TrainedEnds() const {
    return static_cast<int>(stage_ == 0 && job_.trained.embedding) +
           static_cast<int>(model_.has_head && job_.trained.head);
  }
  double TrainedTableWeights() const {
    return std::min(TrainedEnds() * model_.vocabulary * model_.width,
                    model_.weights - model_.layers * model_.layer_weights);
  }
  double TrainedWeights() const { return TrainedLayerWeights() + TrainedTableWeights(); }
  double AdapterWeights() const {
    return std::min(model_.layers, job_.trained.trained_layers) * job_.trained.of_adapter *
           model_.layer_weights;
  }
  double FrozenWeights() const { return model_.weights + AdapterWeights() - TrainedWeights(); }

  double StateBytes() const {
    const Optimizer& optimizer = *settings_.optimizer;
    const double optimizer_state = job_.optimizer_on_host
                                       ? 0
                                       : TrainedLayerWeights() * optimizer.linear_state_size() +
                                             TrainedTableWeights() * optimizer.state_size();
    double each = wide_size_ * KeptFraction(2);
    if (layout_.zero < 3) each += compute_size_;
    const double fixed_point = settings_.exactness() == Exactness::kOff ? 0 : sizeof(int64_t);
    each += fixed_point * KeptFraction(2);
    if (layout_.zero == 3 || compute_size_ != wide_size_) each += wide_size_ * KeptFraction(1);
    double frozen = FrozenWeights();
    if (reference_) frozen += job_.reference_shares_frozen ? TrainedWeights() : reference_->weights;
    double bytes = TrainedWeights() * each + optimizer_state * wide_size_ * KeptFraction(1) +
                   frozen * compute_size_ * KeptFraction(3);
    if (job_.sampling) {
      bytes += Real(job_.sampling->reward_model_weights) / (size_.tp * size_.pp) * compute_size_ *
               KeptFraction(3);
    }

    // Add the temporary buffers for communicating the largest bundle and the layers on either side
    // of it.
    const double arriving = layout_.zero >= 1 ? wide_size_ * (1 - OwnedFraction()) : 0;
    const double open = layout_.zero >= 2 ? wide_size_ + fixed_point : 0;
    const double gathered = layout_.zero == 3 ? compute_size_ : 0;
    const double trained_layer = job_.trained.of_layer * model_.layer_weights;
    const double largest_trained = TrainedEnds() > 0 ? model_.largest_bundle() : trained_layer;
    bytes += largest_trained * open +
             std::max(largest_trained * arriving, model_.largest_bundle() * gathered);
    return bytes + trained_layer * open + model_.layer_weights * 2 * gathered;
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
                         2 * model_.attended_keys + output + 2 * model_.mlp + 2 * model_.dispatched;
    double kept = layout_.recompute == Recompute::kSelective ? layer - recomputable : layer;
    if (recomputes_all()) kept = input;

    const double later_stages = size_.pp - 1 - stage_;
    const double warmup_passes =
        chunks() == 1 ? later_stages : 2 * later_stages + (chunks() - 1) * size_.pp;
    const double in_flight = std::min(micro_batches_ * chunks(), warmup_passes + 1);
    const double backward =
        3 * model_.mlp + 4 * model_.width + 3 * model_.dispatched + (recomputes_all() ? layer : 0);
    return compute_size_ * tokens_ * in_flight * BackwardLayers() / chunks() * kept +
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
    const bool keeps_logits = settings_.loss.scope() != Loss::Scope::kToken;
    const double logits =
        std::min(scored * row, std::max(chunk, keeps_logits ? Real(settings_.head.kept_bytes) : 0));
    // A loss's FromLogits is assumed to hold several more copies of a chunk's logits.
    const double from_logits = settings_.loss.needs().logit_values > 0 ? 7 * chunk : 0;
    return logits + from_logits +
           (compute_size_ != wide_size_ ? chunk * compute_size_ / wide_size_ : 0) +
           4 * compute_size_ * tokens_ * model_.width;
  }

  // Adds the bytes that `passes` forward passes of one model send for each token of this rank.
  void AddForwardBytes(const StageModel& share, double passes, GroupTraffic& sent) const {
    sent.sp += passes * share.layers * 2 * (share.attended_queries + share.attended_keys) *
               SentFraction(size_.sp) * compute_size_;
    sent.cp += passes * share.layers * 2 * share.attended_keys * (size_.cp - 1) * compute_size_;
    sent.ep +=
        passes * share.layers * 2 * share.dispatched * SentFraction(layout_.ep) * compute_size_;
    const double gather_and_scatter =
        share.width * SentFraction(size_.tp) * (compute_size_ + wide_size_);
    sent.tp += passes * (2 * share.layers + share.ends / 2.0) * gather_and_scatter;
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

  GroupTraffic SentForEachToken() const {
    GroupTraffic sent = {.pp = PipelineBytes()};
    const double backward = model_.layers > 0 ? BackwardLayers() / model_.layers : 1;
    AddForwardBytes(model_, (has_counting_pass() ? 2 : 1) + backward * (recomputes_all() ? 2 : 1),
                    sent);
    if (reference_) AddForwardBytes(*reference_, 1, sent);
    // The head all-reduces three numbers for each token over tp.
    if (model_.has_head)
      sent.tp += Real(std::ssize(job_.models)) * 3 * 2 * SentFraction(size_.tp) * wide_size_;
    if (size_.cp > 1)
      sent.cp += BackwardLayers() * 2 * model_.attended_keys * size_.cp * wide_size_;
    if (layout_.recompute == Recompute::kSelective)
      sent.tp += BackwardLayers() * 2 * model_.width * SentFraction(size_.tp) * compute_size_;
    return sent;
  }

  // The bytes of the weights and gradients that the replicas exchange in a step.
  double ReplicatedBytes() const {
    const double table = model_.vocabulary * model_.width;
    double bytes =
        wide_size_ * (layout_.zero >= 2
                          ? micro_batches_ * (TrainedLayerWeights() + TrainedEnds() * table)
                          : TrainedWeights());
    if (layout_.zero < 3)
      return bytes + TrainedWeights() * (layout_.zero == 0 ? wide_size_ : compute_size_);
    const auto used = [](const StageModel& share) {
      return share.layers * share.layer_weights + share.ends * share.vocabulary * share.width;
    };
    const double gathered =
        (has_counting_pass() ? 2 : 1) * used(model_) + BackwardLayers() * model_.layer_weights;
    return bytes +
           micro_batches_ * compute_size_ * (gathered + (reference_ ? used(*reference_) : 0));
  }

  GroupTraffic Sent() const {
    GroupTraffic sent = SentForEachToken();
    for (double* bytes : {&sent.sp, &sent.cp, &sent.tp, &sent.pp, &sent.ep})
      *bytes *= step_share_ * Real(job_.example.tokens);
    sent.replicas = ReplicatedBytes() * (1 - OwnedFraction());
    // One of an adapter's two factors is not sharded over tp.
    const double unsplit =
        job_.trained.of_adapter > 0 ? AdapterWeights() * size_.tp / 2 : model_.unsplit_weights;
    const double gradient_size = wide_size_ * KeptFraction(1);
    sent.tp += 2 * SentFraction(size_.tp) * unsplit * gradient_size;
    if (model_.shares_table && job_.trained.head)
      sent.pp += model_.vocabulary * model_.width * gradient_size;
    return sent;
  }

  double Flops() const {
    // The first two counts are of passes through one layer.
    const auto flops = [&](const StageModel& share, const ModelShape& shape, double matmuls,
                           double attention, double heads) {
      const Workload& work = job_.example;
      return 2 * (matmuls * Real(work.tokens) * share.active_weights +
                  attention * 2 * work.MeanPairsOfLayer(shape) * share.attended_queries +
                  (share.has_head ? heads : 0) * Real(work.scored_tokens) * share.vocabulary *
                      share.width);
    };
    // Selective recomputation repeats no matmuls, and is assumed to cost a tenth of a forward pass.
    const double recomputed =
        BackwardLayers() *
            (recomputes_all() ? 1 : (layout_.recompute == Recompute::kSelective ? 0.1 : 0)) +
        (has_counting_pass() ? model_.layers : 0);
    const double bubble = (size_.pp - 1) / (chunks() * micro_batches_);
    return step_share_ * (1 + bubble) *
           (flops(model_, job_.models[0], job_.trained.MatmulPasses(model_.layers) + recomputed,
                  model_.layers + 2 * BackwardLayers() + recomputed, job_.trained.head ? 3 : 2) +
            (reference_
                 ? flops(*reference_, job_.models[1], reference_->layers, reference_->layers, 1)
                 : 0));
  }

  const JobSize& job_;
  const EngineSettings& settings_;
  const Layout& layout_;
  const Axes& size_;
  int stage_;
  double compute_size_;  // The bytes of an element in the compute dtype.
  double wide_size_;     // The bytes of an element in the accumulation dtype.
  StageModel model_;
  std::optional<StageModel> reference_;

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
    if (each.sent_bytes > worst.sent_bytes) {
      worst.sent_bytes = each.sent_bytes;
      worst.sent_by_group = each.sent_by_group;
    }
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
