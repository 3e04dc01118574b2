#include "framework/training/sampling/decoder.h"

#include <algorithm>
#include <cmath>

#include <ATen/ATen.h>
#include <absl/strings/match.h>

#include "framework/compute/device/phase.h"
#include "framework/compute/device/upload.h"
#include "framework/training/sampling/next_token.h"

namespace keel {

ReplicaDecoder::ReplicaDecoder(const SampleRequest& request, Range responses, const CachePlan& plan,
                               ModelRunner& model, const EngineSettings& settings)
    : request_(request),
      first_response_(responses.begin),
      plan_(plan),
      model_(model),
      settings_(settings),
      length_switch_(model.shape().length_switch),
      cache_(plan.rows(), settings),
      scheduler_(responses, request.options.responses, plan),
      rollouts_(responses.size()) {}

std::vector<Rollout> ReplicaDecoder::Run() && {
  while (true) {
    const std::vector<std::vector<Running>> prefills = StartMore();
    const bool decodes = scheduler_.unfinished() > 0;
    const int64_t passes = std::ssize(prefills) + (decodes ? 1 : 0);
    const at::Tensor most = IndexTensor({passes});
    model_.state().ep.AllReduce(most, Reduce::kMax).Wait();
    if (most.item<int64_t>() == 0) return std::move(rollouts_);
    for (const std::vector<Running>& sequences : prefills) Prefill(sequences);
    for (int64_t idle = most.item<int64_t>() - passes; idle > 0; --idle) Prefill({});
    if (decodes) Extend();
  }
}

void ReplicaDecoder::Extend() {
  const at::Tensor decoded = Decode();
  const auto chosen = decoded.accessor<double, 2>();
  for (int64_t i = chosen.size(0) - 1; i >= 0; --i) {
    const Running& each = scheduler_.running()[i];
    Rollout& rollout = RolloutOf(each);
    rollout.ids.push_back(static_cast<TokenId>(chosen[i][0]));
    rollout.log_probs.push_back(chosen[i][1]);
    rollout.finished =
        request_.end_tokens.contains(rollout.ids.back()) || HasStopString(rollout.ids);
    const int64_t limit =
        std::min(request_.options.max_tokens, request_.max_length - std::ssize(PromptOf(each)));
    if (rollout.finished || std::ssize(rollout.ids) == limit || !std::isfinite(chosen[i][1]))
      scheduler_.End(i);
  }
  if (request_.progress) ReportProgress();
}

void ReplicaDecoder::ReportProgress() {
  int64_t done = (std::ssize(rollouts_) - scheduler_.unfinished()) * plan_.response_rows;
  for (const Running& each : scheduler_.running()) done += std::ssize(RolloutOf(each).ids);
  request_.progress(done, std::ssize(rollouts_) * plan_.response_rows);
}

void ReplicaDecoder::Tokens::Add(int64_t id, int64_t position, int64_t sequence_length) {
  ids.push_back(id);
  positions.push_back(position);
  sequence_lengths.push_back(sequence_length);
}

TokenId ReplicaDecoder::TokenAt(const Running& each, int64_t position) {
  const TokenSpan prompt = PromptOf(each);
  return position < std::ssize(prompt) ? prompt[position]
                                       : RolloutOf(each).ids[position - prompt.size()];
}

bool ReplicaDecoder::HasSwitched(const Running& each) {
  return std::ssize(PromptOf(each)) <= length_switch_ && length_switch_ < LengthOf(each);
}

CacheReads::Sequence ReplicaDecoder::RowsOf(const Running& each) {
  const int64_t shared = HasSwitched(each) ? 0 : std::ssize(PromptOf(each)) - 1;
  const int64_t prompt = plan_.PromptStart(each.prompt_slot);
  const int64_t own = plan_.ResponseStart(each.response_slot);
  return {{prompt, prompt + shared}, {own, own + LengthOf(each) - shared}};
}

// Sequences are packed into micro-batches, as in training.
std::vector<std::vector<ReplicaDecoder::Running>> ReplicaDecoder::StartMore() {
  std::vector<Running> uncached = scheduler_.StartMore();
  for (const Running& each : scheduler_.running()) {
    if (HasSwitched(each) && LengthOf(each) == length_switch_ + 1) uncached.push_back(each);
  }
  std::vector<std::vector<Running>> micro_batches;
  int64_t tokens = 0;
  for (const Running& each : uncached) {
    const int64_t more = LengthOf(each) - 1;
    if (more == 0) continue;
    if (micro_batches.empty() || tokens + more > settings_.micro_batch_tokens) {
      micro_batches.emplace_back();
      tokens = 0;
    }
    micro_batches.back().push_back(each);
    tokens += more;
  }
  return micro_batches;
}

void ReplicaDecoder::Prefill(const std::vector<Running>& sequences) {
  const Phase phase("prefill");
  Tokens tokens;
  std::vector<Range> rows;
  for (const Running& each : sequences) {
    const auto [prompt, own, first_position] = RowsOf(each);
    rows.push_back(HasSwitched(each) ? Range{own.begin, own.end - 1} : prompt);
    for (int64_t position = 0; position < rows.back().size(); ++position)
      tokens.Add(TokenAt(each, position), position, LengthOf(each));
  }
  RunBlocks(tokens, cache_.ForPrefill(rows));
}

at::Tensor ReplicaDecoder::Decode() {
  const Phase phase("decode");
  Tokens tokens;
  std::vector<RandomStream> noise;
  CacheReads reads;
  for (const Running& each : scheduler_.running()) {
    const int64_t length = LengthOf(each);
    tokens.Add(TokenAt(each, length - 1), length - 1, length);
    noise.push_back(request_.prompts[each.prompt]
                        .noise.Branch(each.response % request_.options.responses)
                        .Branch(RolloutOf(each).ids.size()));
    reads.sequences.push_back(RowsOf(each));
  }
  const at::Tensor hidden = RunBlocks(tokens, cache_.ForDecoding(std::move(reads)));

  at::Tensor chosen;
  if (model_.state().is_last_stage()) {
    const OutputHeads heads =
        model_.OpenHeads(/*with_gradient=*/false, request_.options.scoring_temperature());
    KEEL_CHECK(heads.logits.has_value());
    chosen = ChooseTokens(*heads.logits, hidden, noise, request_.options);
    model_.CloseHeads(/*with_gradient=*/false, /*last=*/false);
  } else {
    chosen = at::zeros({std::ssize(tokens.ids), 2}, settings_.compute().dtype(at::kDouble));
  }
  model_.state().pp.AllReduce(chosen).Wait();
  return chosen.cpu();
}

at::Tensor ReplicaDecoder::RunBlocks(const Tokens& tokens,
                                     std::shared_ptr<const Attention> attention) {
  const auto& [ids, positions, sequence_lengths] = tokens;
  BlockInputs inputs = {Upload(IndexTensor(ids), settings_.device),
                        Upload(IndexTensor(positions), settings_.device), std::move(attention)};
  inputs.position_limit = positions.empty() ? 0 : std::ranges::max(positions) + 1;
  if (length_switch_ > 0)
    inputs.sequence_lengths = Upload(IndexTensor(sequence_lengths), settings_.device);
  inputs.ep = model_.state().ep;
  const Group& pp = model_.state().pp;
  const TensorParallel tp = {model_.state().tp, settings_.tensor_exchange};
  at::Tensor hidden;
  for (int chunk = pp.rank(); chunk < model_.chunks(); chunk += pp.size()) {
    if (pp.size() > 1 && chunk > 0) {
      hidden = at::empty({tp.Rows(std::ssize(ids)), model_.shape().width}, settings_.compute());
      pp.SendReceive({}, {{(chunk - 1) % pp.size(), hidden}}).Wait();
    }
    hidden = model_.Forward(chunk, inputs, hidden, /*tape=*/nullptr);
    if (pp.size() > 1 && chunk + 1 < model_.chunks())
      pp.SendReceive({{(chunk + 1) % pp.size(), hidden.contiguous()}}, {}).Wait();
  }
  return hidden;
}

// Only the last token can have completed a stop string, and a token has at least one byte.
bool ReplicaDecoder::HasStopString(TokenSpan ids) const {
  return std::ranges::any_of(request_.options.stop, [&](const std::string& stop) {
    return absl::StrContains(
        request_.tokenizer->Decode(ids.last(std::min(ids.size(), stop.size()))), stop);
  });
}

}  // namespace keel
