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
      cache_(plan.rows(), settings.device),
      scheduler_(responses, request.options.responses, plan),
      rollouts_(responses.size()) {}

std::vector<Rollout> ReplicaDecoder::Run() && {
  while (scheduler_.unfinished() > 0) {
    Prefill(scheduler_.StartMore());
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
  return std::move(rollouts_);
}

void ReplicaDecoder::ReportProgress() {
  int64_t done = (std::ssize(rollouts_) - scheduler_.unfinished()) * plan_.response_rows;
  for (const Running& each : scheduler_.running()) done += std::ssize(RolloutOf(each).ids);
  request_.progress(done, std::ssize(rollouts_) * plan_.response_rows);
}

Range ReplicaDecoder::PromptRows(const Running& each) const {
  const int64_t start = plan_.PromptStart(each.prompt_slot);
  return {start, start + std::ssize(PromptOf(each)) - 1};
}

// Prompts are packed into micro-batches, as in training.
void ReplicaDecoder::Prefill(const std::vector<Running>& prompts) {
  for (auto next = prompts.begin(); next != prompts.end();) {
    const Phase phase("prefill");
    std::vector<int64_t> ids;
    std::vector<int64_t> positions;
    std::vector<Range> rows;
    for (; next != prompts.end(); ++next) {
      const Range own = PromptRows(*next);
      if (!ids.empty() && std::ssize(ids) + own.size() > settings_.micro_batch_tokens) break;
      rows.push_back(own);
      for (int64_t position = 0; position < own.size(); ++position) {
        ids.push_back(PromptOf(*next)[position]);
        positions.push_back(position);
      }
    }
    if (!ids.empty()) RunBlocks(ids, positions, cache_.ForPrefill(rows));
  }
}

at::Tensor ReplicaDecoder::Decode() {
  const Phase phase("decode");
  std::vector<int64_t> ids;
  std::vector<int64_t> positions;
  std::vector<RandomStream> noise;
  CacheReads reads;
  for (const Running& each : scheduler_.running()) {
    const std::vector<TokenId>& written = RolloutOf(each).ids;
    const int64_t start = plan_.ResponseStart(each.response_slot);
    ids.push_back(written.empty() ? PromptOf(each).back() : written.back());
    positions.push_back(std::ssize(PromptOf(each)) - 1 + std::ssize(written));
    noise.push_back(request_.prompts[each.prompt]
                        .noise.Branch(each.response % request_.options.responses)
                        .Branch(written.size()));
    reads.sequences.push_back({PromptRows(each), {start, start + std::ssize(written) + 1}});
  }
  const at::Tensor hidden = RunBlocks(ids, positions, cache_.ForDecoding(std::move(reads)));

  at::Tensor chosen;
  if (model_.state().is_last_stage()) {
    const OutputHeads heads =
        model_.OpenHeads(/*with_gradient=*/false, request_.options.scoring_temperature());
    KEEL_CHECK(heads.logits.has_value());
    chosen = ChooseTokens(*heads.logits, hidden, noise, request_.options);
    model_.CloseHeads(/*with_gradient=*/false, /*last=*/false);
  } else {
    chosen = at::zeros({std::ssize(ids), 2}, settings_.compute().dtype(at::kDouble));
  }
  model_.state().pp.AllReduce(chosen).Wait();
  return chosen.cpu();
}

at::Tensor ReplicaDecoder::RunBlocks(const std::vector<int64_t>& ids,
                                     const std::vector<int64_t>& positions,
                                     std::shared_ptr<const Attention> attention) {
  const BlockInputs inputs = {Upload(IndexTensor(ids), settings_.device),
                              Upload(IndexTensor(positions), settings_.device),
                              std::move(attention)};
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
