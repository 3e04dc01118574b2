#include "framework/runtime/rewards/model_reward.h"

#include <algorithm>

#include "framework/input/chat/turn_frame.h"
#include "framework/input/data/rows/plain_text.h"
#include "framework/training/engine/score_tokens.h"

namespace keel {

ModelReward::ModelReward(Options& options)
    : path_(options.PathOrHubId(
          "path", "The reward model: a model folder, a run folder, a checkpoint or a hub id")),
      reads_at_end_token_(
          options.Choice("read_at", {"end_token", "last_token"},
                         "Where a chat's score is read: at the answer's end token, where Keel "
                         "trains it, or at the template's last token, where TRL does") ==
          "end_token") {
  if (path_.empty()) options.Refuse("path", "is missing");
}

absl::Status ModelReward::Open(const ModelOpener& opener, int64_t vocabulary) {
  KEEL_ASSIGN_OR_RETURN(const OpenedModel opened, opener.Open("reward.path", path_));
  const ModelSource& source = opened.source;
  if (!source.is_classifier())
    return InputError("reward.path, ", path_, ", is not a reward model: it has no score head");
  source_ = source.WithHeads(ScalarHead::kAfterToken);
  shares_vocabulary_ = source_.architecture()->shape().vocabulary == vocabulary;
  tokenizer_ = Tokenizer::Load(source_.folder());
  template_ = ChatTemplate::Load(source_.folder());
  return opener.files == HubFiles::kWeights ? source_.OpenWeights(/*seed=*/0).status()
                                            : absl::OkStatus();
}

absl::Status ModelReward::Load(const ParallelState& state, const EngineSettings& settings) {
  settings_ = &settings;
  runner_ = std::make_unique<ModelRunner>(source_.architecture(), state, settings, /*frozen=*/true);
  KEEL_ASSIGN_OR_RETURN(const WeightSource weights, source_.OpenWeights(/*seed=*/0));
  return runner_->Load(weights);
}

absl::Status ModelReward::CheckRow(const PromptRow& row) {
  if (row.tokenized.is_null()) {
    if (shares_vocabulary_) return absl::OkStatus();
    return InputError("the prompt is token ids, and the reward model has another vocabulary");
  }
  KEEL_RETURN_IF_ERROR(WithContext(tokenizer_.status(), "the reward model needs its tokenizer"));
  if (row.tokenized.is_string()) return absl::OkStatus();
  return WithContext(template_.status(), "the reward model needs its chat template");
}

absl::StatusOr<std::vector<TokenId>> ModelReward::Encode(const Completion& completion) {
  const auto joined = [](TokenSpan prompt, TokenSpan response) {
    std::vector<TokenId> ids(prompt.begin(), prompt.end());
    ids.insert(ids.end(), response.begin(), response.end());
    return ids;
  };
  const PromptRow& row = completion.row;
  KEEL_RETURN_IF_ERROR(CheckRow(row));
  if (row.tokenized.is_null()) return joined(completion.prompt_ids, completion.ids);
  const Tokenizer& tokenizer = **tokenizer_;
  const Json answer = completion.text.value_or("");

  if (row.tokenized.is_string()) {
    const std::optional<TokenId> end =
        tokenizer.end_token() ? tokenizer.end_token() : source_.end_token();
    if (!end) return InputError("the reward model has no end token to read its score at");
    const RowParts parts = {.prompt = Field{row.tokenized, "the prompt"},
                            .responses = {{answer, "the response"}}};
    KEEL_ASSIGN_OR_RETURN(const OwnedExample example,
                          EncodePlainText(parts, "", tokenizer, *end, Tokenizer::kAllTokens));
    return joined(example.prompt, example.responses[0]);
  }
  OrderedJson messages = row.tokenized;
  messages.push_back({{"role", "assistant"}, {"content", answer}});
  const OrderedJson variables = OrderedJson::parse(row.template_variables);
  KEEL_ASSIGN_OR_RETURN(std::string text, (*template_)->Render(messages, false, variables));
  if (reads_at_end_token_) {
    // The end token is the first tag of what closes an answer.
    KEEL_ASSIGN_OR_RETURN(const TurnFrame frame, TurnFrame::Of(**template_, variables));
    const size_t last = frame.closing.find_first_of(">]");
    if (!text.ends_with(frame.closing) || last == std::string::npos) return CannotLocateTurn();
    text.resize(text.size() - frame.closing.size() + last + 1);
  }
  return tokenizer.Encode(text);
}

absl::StatusOr<Reward::Values> ModelReward::Score(std::span<const Completion> completions) {
  KEEL_CHECK(runner_ != nullptr);
  const ModelShape shape = runner_->shape();
  const auto limit = source_.architecture()->length_limit();
  Dataset sequences;
  for (const Completion& completion : completions) {
    KEEL_ASSIGN_OR_RETURN(const std::vector<TokenId> ids, Encode(completion));
    if (ids.size() < 2 || std::ranges::max(ids) >= shape.vocabulary)
      return InputError("the reward model's tokenizer gives too few tokens, or one that it lacks");
    if (limit && std::ssize(ids) > limit->tokens) {
      return InputError("the sequence has ", ids.size(), " tokens, but the reward model has ",
                        limit->tokens, " as its ", limit->reason);
    }
    sequences.Add(
        {.prompt = TokenSpan(ids).first(ids.size() - 1), .responses = {TokenSpan(ids).last(1)}});
  }
  const Batch batch = FirstRows(sequences, sequences.size());
  const at::Tensor scores =
      ScoreTokens(*runner_, *settings_,
                  StepPlan::Of(batch, {}, shape, runner_->state(), *settings_), Score::kScalar);
  const double* first = scores.const_data_ptr<double>();
  if (!scores.isfinite().all().item<bool>())
    return RunError("the reward model's score is not finite");
  return Values(first, first + scores.numel());
}

KEEL_REGISTER_REWARD("model", ModelReward, "The score of a reward model that Keel or TRL trained");

}  // namespace keel
