// A module of every kind that a plugin can add, as written against commit 07a362e.
//
// It uses structured bindings and positional initialisers on purpose, as users' code may.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <sstream>

#include <keel/loss.h>
#include <keel/loss_checks.h>
#include <keel/model.h>
#include <keel/modules.h>
#include <keel/trainer.h>
#include <nlohmann/json.hpp>

using keel::Options;

namespace frozen {

// For a plugin's own tests. It only has to link.
absl::Status CheckLosses() {
  const keel::LossUnderTest loss = {"frozen_token", {"loss.power=2"}, ""};
  KEEL_RETURN_IF_ERROR(keel::CheckLossOnLayouts(loss));
  return keel::CheckLossGradient(loss);
}

class FocalLoss : public keel::TokenLoss {
 public:
  explicit FocalLoss(Options& options)
      : power_(options.Positive("power", 1, "How much easy tokens are discounted")),
        average_(keel::Average::Read(options)) {}

  keel::Needs needs() const override { return {.logit_values = 1}; }

  std::vector<at::Tensor> FromLogits(const keel::Logits& logits) const override {
    const auto& [model, teacher, token_id] = logits;
    return {model.square().mean(1)};
  }

  void Compute(const keel::TokenScores& in, keel::Terms& out) const override {
    const at::Tensor focal = -(1 - in.log_prob().exp()).pow(power_) * in.log_prob();
    out.Minimize("focal", keel::PerToken(focal, average_).WeightedBy(1 + in.position() % 2));
    out.Minimize("size", keel::PerToken(in.from_logits()), 0.01);
    out.Report("entropy", keel::PerToken(in.entropy()));
    out.ReportSum("right", keel::PerToken(in.top_is_right()));
    out.ReportMax("largest_total", keel::PerToken(in.log_sum_exp()));
    out.ReportMin("least_mean", keel::PerToken(in.mean_logit()));
  }

 private:
  double power_;
  keel::Average average_;
};
KEEL_REGISTER_LOSS("frozen_token", FocalLoss, "Focal loss");

class MarginLoss : public keel::SequenceLoss {
 public:
  keel::Needs needs() const override { return {keel::Responses::kPair, true}; }

  void Compute(const keel::SequenceScores& in, keel::Terms& out) const override {
    const at::Tensor ratio = in.log_prob() - in.reference_log_prob();
    const at::Tensor reward = in.Sum(ratio) / in.length() + in.Last(ratio);
    const at::Tensor margin = in.Chosen(reward) - in.Rejected(reward);
    out.Minimize("margin", keel::PerExample(-at::log_sigmoid(margin)));
    out.Report("spread", keel::PerToken((ratio - in.Spread(in.Mean(ratio))).square()));
    out.Report("reward", keel::PerSequence(reward));
  }
};
KEEL_REGISTER_LOSS("frozen_sequence", MarginLoss);

class Reversing : public keel::Trainer {
 public:
  keel::Responses responses() const override { return keel::Responses::kOne; }

  absl::StatusOr<keel::Metrics> Step(keel::Training& training, int64_t step) override {
    std::vector<int64_t> rows = training.DataBatch(step).rows();
    for (int64_t& row : rows) row = training.train_data().size() - 1 - row;
    const keel::Batch batch(training.train_data(), rows);
    total_ += training.LogProbs(batch).sum().item<double>();
    keel::Metrics metrics = training.Train(batch);
    metrics.Set("total_log_prob", total_);
    return metrics;
  }

  absl::StatusOr<State> Checkpoint(keel::Training& /*training*/, int64_t /*step*/) override {
    return State{{"total", at::scalar_tensor(total_, at::kDouble)}};
  }
  absl::Status Restore(keel::Training& /*training*/, int64_t /*step*/,
                       const State& state) override {
    total_ = state.at("total").item<double>();
    return absl::OkStatus();
  }

 private:
  double total_ = 0;
};
KEEL_REGISTER(keel::Trainer, "frozen", Reversing, "Takes the rows from the end");

struct FunctionBlock : keel::Block {
  using Function = std::function<at::Tensor(const at::Tensor&, const keel::BlockInputs&)>;
  explicit FunctionBlock(Function given) : function(std::move(given)) {}
  at::Tensor Forward(const at::Tensor& x, const keel::BlockInputs& in) const override {
    return function(x, in);
  }
  Function function;
};

class Decoder : public keel::Architecture {
 public:
  explicit Decoder(Options& options)
      : shape_{options.Int("vocab_size", 32, {1}, "Tokens"), 16, 12, 2, 4, 2, 4, true} {}

  keel::ModelShape shape() const override { return shape_; }
  std::string class_name() const override { return "FrozenForCausalLM"; }
  std::map<std::string, int64_t> OptionsFor(const keel::ModelShape& shape) const override {
    return {{"vocab_size", shape.vocabulary}};
  }

  keel::Model Build(const keel::TensorParallel& tp) const override {
    keel::Model model;
    const keel::LayerBuilder top = {model, tp, "model.", 0.2};
    keel::Parameter& table = top.Table("embed", shape_.vocabulary, shape_.width);
    model.AddBlock(std::make_unique<FunctionBlock>(
        [tp, &table](const at::Tensor& /*x*/, const keel::BlockInputs& in) {
          return keel::SplitEmbedding(tp, in.ids, table);
        }));
    for (int64_t i = 0; i < shape_.layers; ++i)
      model.AddBlock(Layer({model, tp, absl::StrCat("model.layers.", i, "."), 0.2}));
    keel::Parameter& weight = top.Norm("norm", shape_.width);
    keel::Parameter& bias = top.NormBias("norm", shape_.width);
    model.AddBlock(std::make_unique<FunctionBlock>(
        [tp, &weight, &bias](const at::Tensor& x, const keel::BlockInputs& in) {
          return tp.Gather(keel::LayerNorm(x, weight, bias, 1e-5), in.ids.size(0));
        }));
    model.SetHead(table);
    return model;
  }

 private:
  std::unique_ptr<keel::Block> Layer(const keel::LayerBuilder& add) const {
    const int64_t width = shape_.width;
    keel::Parameter& norm = add.Norm("norm", width);
    keel::Parameter& gain = add.Norm("gain", width);
    const std::vector qkv = {add.Column("q", width, width, true), add.KeyColumn("k", shape_, true),
                             add.KeyColumn("v", shape_, false)};
    const keel::Projection output = add.Row("o", width, width, true);
    const std::vector up = {add.Column("gate", width, shape_.mlp_width, false),
                            add.Column("up", width, shape_.mlp_width, false)};
    const keel::Projection down = add.Row("down", shape_.mlp_width, width, false);
    return std::make_unique<FunctionBlock>([=, &norm, &gain, tp = add.tp,
                                            heads = add.LocalHeads(shape_)](
                                               const at::Tensor& x, const keel::BlockInputs& in) {
      const int64_t tokens = in.ids.size(0);
      const int64_t queries = heads.queries.size();
      const int64_t keys = heads.keys().size();
      const auto parts = keel::Linear({tp.Gather(keel::RmsNorm(x, norm, 1e-6), tokens)}, qkv)
                             .unflatten(1, {queries + 2 * keys, 4})
                             .split_with_sizes({queries, keys, keys}, 1);
      const at::Tensor angles =
          in.positions.view({tokens, 1, 1}) * at::arange(1, 3, x.options().requires_grad(false));
      const keel::Rotation rotation = {angles.cos(), angles.sin()};
      const at::Tensor attended = in.attention->Attend(
          {keel::Rotate(parts[0], rotation), keel::Rotate(parts[1], rotation), parts[2]}, heads);
      const at::Tensor y = x + keel::RowLinear(tp, {attended.flatten(1)}, output);
      const at::Tensor wide = keel::Linear({tp.Gather(y * keel::Use(gain), tokens)}, up);
      return y + keel::RowLinear(tp, keel::Activation::Of(keel::SwiGlu, wide, true), down);
    });
  }

  keel::ModelShape shape_;
};
KEEL_REGISTER(keel::Architecture, "frozen", Decoder, "A small decoder");

class Momentum : public keel::Optimizer {
 public:
  void Step(const std::vector<keel::OwnedSlice>& slices, double rate) override {
    GetState(slices);
    for (size_t i = 0; i < slices.size(); ++i) {
      const auto& [parameter, elements, value, grad] = slices[i];
      value.add_(velocities_[i].mul_(parameter->decays() ? 0.5 : 0.25).add_(grad), -rate);
    }
  }
  int state_size() const override { return 1; }
  State GetState(const std::vector<keel::OwnedSlice>& slices) override {
    while (velocities_.size() < slices.size())
      velocities_.push_back(at::zeros_like(slices[velocities_.size()].value));
    return {{{"velocity", velocities_}}, {}};
  }
  void GuardedStep(const std::vector<keel::OwnedSlice>& slices, double rate,
                   const keel::Optimizer::Guard& guard) override {
    const auto& [skip, scale] = guard;
    Optimizer::GuardedStep(slices, rate, {skip, scale});
  }

 private:
  std::vector<at::Tensor> velocities_;
};
KEEL_REGISTER(keel::Optimizer, "frozen", Momentum, "Heavy-ball momentum");

class InverseRoot : public keel::RateSchedule {
 public:
  double Fraction(int64_t done, int64_t /*total*/) const override {
    return 1 / std::sqrt(1 + done);
  }
};
KEEL_REGISTER(keel::RateSchedule, "frozen", InverseRoot, "Falls as the inverse square root");

class IdLines : public keel::DataFormat {
 public:
  absl::StatusOr<std::vector<keel::RowBlock>> Split(const keel::fs::path& file) const override {
    return std::vector<keel::RowBlock>{[file](const keel::RowVisitor& visit) -> absl::Status {
      KEEL_ASSIGN_OR_RETURN(const std::string text, keel::ReadTextFile(file));
      std::istringstream lines(text);
      for (std::string line; std::getline(lines, line);) {
        KEEL_ASSIGN_OR_RETURN(const keel::Json ids, keel::ParseJson("[" + line + "]"));
        const keel::Json fields = {{"text_ids", ids}};
        KEEL_RETURN_IF_ERROR(visit({fields, {}, false}));
      }
      return absl::OkStatus();
    }};
  }
};
KEEL_REGISTER(keel::DataFormat, "frozen", IdLines, "A line of token ids for each document");

class LastLoss : public keel::Logger {
 public:
  absl::Status Open(const Run& run) override {
    const auto& [folder, steps, first_step] = run;
    file_ = folder / "last_loss.txt";
    return absl::OkStatus();
  }
  absl::Status Log(const keel::Metrics& metrics) override {
    return keel::WriteFile(file_, keel::ExactNumber(metrics.At("loss")));
  }

 private:
  keel::fs::path file_;
};
KEEL_REGISTER(keel::Logger, "frozen", LastLoss, "Keeps the last loss in a file");

class DataFirst : public keel::Mesh {
 public:
  keel::Axes Locate(const keel::Layout& layout, int rank) const override {
    const auto [dp, sp, cp, tp, pp] = layout.size;
    return {rank % dp, rank / dp % sp, rank / (dp * sp) % cp, rank / (dp * sp * cp) % tp,
            rank / (dp * sp * cp * tp)};
  }
};
KEEL_REGISTER(keel::Mesh, "frozen", DataFirst, "Data parallelism varies fastest");

class Forwarding : public keel::Communicator {
 public:
  explicit Forwarding(std::shared_ptr<keel::Communicator> inner) : inner_(std::move(inner)) {}

  keel::Work AllReduce(const at::Tensor& tensor, keel::Reduce op) override {
    return inner_->AllReduce(tensor, op);
  }
  keel::Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                      const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    return inner_->AllToAll(output, output_sizes, input, input_sizes);
  }
  keel::Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    return inner_->AllGather(output, input);
  }
  keel::Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    return inner_->ReduceScatter(output, input);
  }
  keel::Work SendReceive(const std::vector<keel::Message>& sends,
                         const std::vector<keel::Message>& receives) override {
    return keel::Work([work = inner_->SendReceive(sends, receives)]() mutable { work.Wait(); });
  }

 private:
  std::shared_ptr<keel::Communicator> inner_;
};

class OverGloo : public keel::Backend {
 public:
  explicit OverGloo(Options& options)
      : gloo_(keel::Registry<keel::Backend>::Make("gloo", options).value()) {}

  std::shared_ptr<keel::Communicator> Connect(const keel::Rendezvous& rendezvous,
                                              const std::string& group_name, int rank,
                                              int size) const override {
    return std::make_shared<Forwarding>(gloo_->Connect(rendezvous, group_name, rank, size));
  }

 private:
  std::unique_ptr<keel::Backend> gloo_;
};
KEEL_REGISTER(keel::Backend, "frozen", OverGloo, "Forwards to Gloo");

class SeparateTensors : public keel::ParameterStore {
 public:
  explicit SeparateTensors(const keel::StoreRequest& request) : replicas_(request.replicas) {
    for (const keel::Bundle* bundle : request.bundles) {
      for (keel::Parameter* parameter : *bundle) {
        parameter->value = at::zeros(parameter->local_shape(), request.compute);
        parameter->grad = at::zeros_like(parameter->value);
        slices_.push_back({parameter,
                           {0, parameter->local_size()},
                           parameter->value.flatten(),
                           parameter->grad.flatten()});
      }
    }
  }

  void BeginGradients() override {
    for (const keel::OwnedSlice& slice : slices_) slice.grad.zero_();
  }
  void CloseGradients(const keel::Bundle& /*bundle*/, bool /*last*/) override {}
  void FinishGradients() override {
    for (const keel::OwnedSlice& slice : slices_) replicas_.AllReduce(slice.grad).Wait();
  }
  const std::vector<keel::OwnedSlice>& slices() const override { return slices_; }

 private:
  keel::Group replicas_;
  std::vector<keel::OwnedSlice> slices_;
};

class SumAtTheEnd : public keel::GradientSync {
 public:
  bool Supports(const keel::Layout& layout) const override { return layout.zero == 0; }
  std::unique_ptr<keel::ParameterStore> MakeStore(
      const keel::StoreRequest& request) const override {
    return std::make_unique<SeparateTensors>(request);
  }
};
KEEL_REGISTER(keel::GradientSync, "frozen", SumAtTheEnd, "One all-reduce for each parameter");

// All ranks' rows of `x`, of which this rank has `mine`. Differentiable.
at::Tensor GatherRows(const at::Tensor& x, keel::Range mine, int64_t rows,
                      const keel::Group& group) {
  std::vector<int64_t> shape = x.sizes().vec();
  shape[0] = rows;
  const at::Tensor all = x.detach().new_zeros(shape);
  all.slice(0, mine.begin, mine.end).copy_(x.detach());
  group.AllReduce(all).Wait();
  return keel::WithBackward(all, {x}, [mine, group](const at::Tensor& grad) {
    const at::Tensor sum = grad.clone(at::MemoryFormat::Contiguous);
    group.AllReduce(sum).Wait();
    return std::vector{sum.slice(0, mine.begin, mine.end)};
  });
}

// Every rank attends over all tokens, and keeps its own. The segments must share no prompt.
class GatheredAttention : public keel::Attention {
 public:
  GatheredAttention(const std::vector<keel::Segment>& segments, const keel::Group& group)
      : group_(group),
        count_(segments.empty() ? 0 : segments.back().tokens.end),
        mine_(keel::Range{0, count_}.Part(group.rank(), group.size())),
        tokens_(keel::Indices(mine_)) {
    for (const auto& [tokens, prefix] : segments) blocks_.push_back({tokens, tokens, true});
  }

  const std::vector<int64_t>& tokens() const override { return tokens_; }

  at::Tensor Attend(const keel::Qkv& in, const keel::Heads& heads) const override {
    const auto gather = [&](const at::Tensor& x) { return GatherRows(x, mine_, count_, group_); };
    const auto [q, k, v] = keel::WithEvenGroups({gather(in.q), gather(in.k), gather(in.v)}, heads);
    const keel::Qkv all = {q.detach(), k.detach(), v.detach()};
    const keel::Attended result = keel::Attended::Empty(all.q);
    keel::AttendBlocks(all, blocks_, result);
    const auto backward = [all, result, blocks = blocks_](const at::Tensor& grad) {
      const keel::Qkv grads = {at::zeros_like(all.q), at::zeros_like(all.k), at::zeros_like(all.v)};
      keel::AttendBlocksBackward(all, blocks, result, grad, grads);
      return std::vector{grads.q, grads.k, grads.v};
    };
    return keel::WithBackward(result.output, {q, k, v}, backward).slice(0, mine_.begin, mine_.end);
  }

 private:
  keel::Group group_;
  int64_t count_;
  keel::Range mine_;
  std::vector<int64_t> tokens_;
  std::vector<keel::AttentionBlock> blocks_;
};

class GatherAll : public keel::AttentionExchange {
 public:
  bool wraps() const override { return false; }
  std::shared_ptr<const keel::Attention> Split(std::shared_ptr<const keel::Attention> /*inner*/,
                                               const std::vector<keel::Segment>& segments,
                                               const keel::Group& group) const override {
    return std::make_shared<GatheredAttention>(segments, group);
  }
};
KEEL_REGISTER(keel::AttentionExchange, "frozen", GatherAll, "Gathers all tokens on every rank");

class ThroughSplitSequence : public keel::TensorExchange {
 public:
  explicit ThroughSplitSequence(Options& options)
      : inner_(keel::Registry<keel::TensorExchange>::Make("split_sequence", options).value()) {}

  int64_t Rows(int64_t tokens, const keel::Group& group) const override {
    return inner_->Rows(tokens, group);
  }
  at::Tensor Gather(const at::Tensor& rows, int64_t tokens,
                    const keel::Group& group) const override {
    return inner_->Gather(rows, tokens, group);
  }
  at::Tensor SumAndSplit(const at::Tensor& partial, const keel::Group& group) const override {
    return inner_->SumAndSplit(partial, group);
  }

 private:
  std::unique_ptr<keel::TensorExchange> inner_;
};
KEEL_REGISTER(keel::TensorExchange, "frozen", ThroughSplitSequence, "Forwards to split_sequence");

class AllForwardThenAllBackward : public keel::Schedule {
 public:
  void Run(keel::Stage& stage) const override {
    const keel::Group& pipeline = stage.pipeline();
    const int own = pipeline.rank();
    for (const int direction : {1, -1}) {
      if (direction < 0 && !stage.trains()) return;
      const keel::Range stages = {0, pipeline.size()};
      for (int64_t i = 0; i < stage.micro_batches(); ++i) {
        const keel::Slot slot = {i, own};
        const auto [micro_batch, chunk] = slot;
        at::Tensor input;
        if (stages.contains(chunk - direction)) {
          input =
              direction > 0 ? stage.EmptyActivation(micro_batch) : stage.EmptyGradient(micro_batch);
          pipeline.SendReceive({}, {{chunk - direction, input}}).Wait();
        }
        const at::Tensor output =
            direction > 0 ? stage.Forward(slot, input) : stage.Backward(slot, input);
        if (stages.contains(chunk + direction))
          pipeline.SendReceive({{chunk + direction, output.contiguous()}}, {}).Wait();
      }
    }
  }
};
KEEL_REGISTER(keel::Schedule, "frozen", AllForwardThenAllBackward, "GPipe's order");

}  // namespace frozen
