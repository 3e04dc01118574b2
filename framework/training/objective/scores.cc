// The methods of TokenScores, SequenceScores and BatchScores. They return copies, which the loss
// may modify.

#include <algorithm>
#include <filesystem>

#include "framework/compute/device/upload.h"
#include "framework/training/objective/loss.h"
#include "framework/training/objective/loss_pass.h"

namespace keel {
namespace {

void Require(const LossCall& call, bool asked, std::string_view method, std::string_view need) {
  if (!asked) call.member.Fail(absl::StrCat("calls ", method, ", so its needs() must set ", need));
}

at::Tensor ColumnFor(const LossCall& call, std::string_view key, Per per) {
  const std::vector<NumberColumn>& declared = call.member.needs.columns;
  const auto own = std::ranges::find(declared, key, &NumberColumn::key);
  if (own == declared.end() || own->per < per) {
    call.member.Fail(
        absl::StrCat("reads the column ", Quoted(key), ", which its needs() ",
                     own == declared.end() ? "does not list" : "lists with finer numbers"));
  }
  const ScoredTokens& tokens = call.tokens;
  const auto& [stored, values] = tokens.batch->columns.at(own->key);
  return values.index_select(
      0, stored == Per::kToken ? tokens.batch_token : tokens.BatchSequences(per));
}

at::Tensor SideOfPairs(const LossCall& call, const at::Tensor& per_sequence, int side) {
  Require(call, call.member.needs.responses == Responses::kPair, "Chosen or Rejected",
          "Responses::kPair");
  call.Checked(per_sequence, Per::kSequence, "Chosen or Rejected");
  call.NoteComparison();
  return per_sequence.index_select(0, call.tokens.first_sequence + side);
}

std::string PlaceOf(std::source_location caller) {
  return absl::StrCat(std::filesystem::path(caller.file_name()).filename().string(), ":",
                      caller.line(), ":", caller.column());
}

}  // namespace

at::Tensor TokenScores::log_prob() const { return call_.Read(Score::kLogProb, "log_prob"); }

at::Tensor TokenScores::entropy() const { return call_.Read(Score::kEntropy, "entropy"); }

at::Tensor TokenScores::log_sum_exp() const { return call_.Read(Score::kLogSumExp, "log_sum_exp"); }

at::Tensor TokenScores::mean_logit() const { return call_.Read(Score::kMeanLogit, "mean_logit"); }

at::Tensor TokenScores::top_is_right() const {
  return call_.Read(Score::kTopIsRight, "top_is_right");
}

at::Tensor TokenScores::scalar() const {
  Require(call_, call_.member.needs.scalar_head != ScalarHead::kNone, "scalar()", "`scalar_head`");
  return call_.Read(Score::kScalar, "scalar");
}

at::Tensor TokenScores::from_logits(int index) const {
  Require(call_, index >= 0 && index < call_.member.needs.logit_values,
          absl::StrCat("from_logits(", index, ")"), "`logit_values` above that index");
  return call_.Read(LogitValue(call_.member.first_logit_value + index), "from_logits");
}

at::Tensor TokenScores::reference_log_prob() const {
  Require(call_, call_.member.needs.reference, "reference_log_prob()", "`reference`");
  return call_.Read(Score::kReferenceLogProb, "reference_log_prob");
}

at::Tensor TokenScores::old_log_prob() const {
  Require(call_, call_.member.needs.old_policy, "old_log_prob()", "`old_policy`");
  return call_.Read(Score::kOldLogProb, "old_log_prob");
}

at::Tensor TokenScores::column(std::string_view key) const {
  return ColumnFor(call_, key, Per::kToken);
}

at::Tensor TokenScores::advantage() const {
  Require(call_, call_.member.needs.responses == Responses::kGroup, "advantage()",
          "Responses::kGroup");
  const at::Tensor& all = call_.tokens.batch->advantage;
  if (!all.defined()) call_.member.Fail("calls advantage(), and the trainer gives none");
  return all.index_select(0, call_.tokens.batch_token);
}

at::Tensor TokenScores::token_id() const { return call_.tokens.id.clone(); }

at::Tensor TokenScores::position() const { return call_.tokens.position.clone(); }

at::Tensor TokenScores::sequence_length() const {
  return call_.tokens.full_length.index_select(0, call_.tokens.sequence);
}

at::Tensor TokenScores::response_index() const {
  const ScoredTokens& tokens = call_.tokens;
  return tokens.place - (tokens.length.cumsum(0) - tokens.length).index_select(0, tokens.sequence);
}

at::Tensor TokenScores::response_length() const {
  return call_.tokens.length.index_select(0, call_.tokens.sequence);
}

at::Tensor SequenceScores::Sum(const at::Tensor& per_token, std::string_view caller) const {
  const at::Tensor values = call().Checked(per_token, Per::kToken, "Sum or Mean");
  const ScoredTokens& tokens = call().tokens;
  return call().Pool(
      values.new_zeros({std::ssize(tokens.lengths)}).index_add(0, tokens.sequence, values), caller);
}

at::Tensor SequenceScores::Mean(const at::Tensor& per_token, std::string_view caller) const {
  return Sum(per_token, caller) / length();
}

at::Tensor SequenceScores::Last(const at::Tensor& per_token, std::string_view caller) const {
  const at::Tensor values = call().Checked(per_token, Per::kToken, "Last");
  return Sum(at::where(position() + 1 == sequence_length(), values, 0), caller);
}

at::Tensor SequenceScores::Spread(const at::Tensor& per_sequence) const {
  call().Checked(per_sequence, Per::kSequence, "Spread");
  return per_sequence.index_select(0, call().tokens.sequence);
}

std::vector<at::Tensor> SequenceScores::Gather(const at::Tensor& per_token,
                                               std::string_view caller) const {
  const at::Tensor values = call().Checked(per_token, Per::kToken, "Gather");
  const ScoredTokens& tokens = call().tokens;
  const at::Tensor all = values.new_zeros({c10::sum_integers(tokens.lengths)});
  return call()
      .Pool(all.index_add(0, tokens.place, values), caller)
      .split_with_sizes(tokens.lengths);
}

at::Tensor SequenceScores::Sum(const at::Tensor& per_token, Caller caller) const {
  return Sum(per_token, PlaceOf(caller));
}

at::Tensor SequenceScores::Mean(const at::Tensor& per_token, Caller caller) const {
  return Mean(per_token, PlaceOf(caller));
}

at::Tensor SequenceScores::Last(const at::Tensor& per_token, Caller caller) const {
  return Last(per_token, PlaceOf(caller));
}

std::vector<at::Tensor> SequenceScores::Gather(const at::Tensor& per_token, Caller caller) const {
  return Gather(per_token, PlaceOf(caller));
}

at::Tensor SequenceScores::Scatter(const std::vector<at::Tensor>& sequences) const {
  const ScoredTokens& tokens = call().tokens;
  const auto fits = [](const at::Tensor& values, int64_t length) {
    return values.sizes() == at::IntArrayRef(length);
  };
  if (!std::ranges::equal(sequences, tokens.lengths, fits)) {
    call().member.Fail("gave Scatter other shapes than Gather returns");
  }
  return at::cat(sequences).index_select(0, tokens.place);
}

at::Tensor SequenceScores::length() const { return call().tokens.length.to(at::kDouble); }

at::Tensor SequenceScores::sequence_column(std::string_view key) const {
  return ColumnFor(call(), key, Per::kSequence);
}

at::Tensor SequenceScores::example_column(std::string_view key) const {
  return ColumnFor(call(), key, Per::kExample);
}

at::Tensor SequenceScores::Chosen(const at::Tensor& per_sequence) const {
  return SideOfPairs(call(), per_sequence, 0);
}

at::Tensor SequenceScores::Rejected(const at::Tensor& per_sequence) const {
  return SideOfPairs(call(), per_sequence, 1);
}

std::vector<at::Tensor> SequenceScores::Groups(const at::Tensor& per_sequence) const {
  call().Checked(per_sequence, Per::kSequence, "Groups");
  call().NoteComparison();
  return per_sequence.split_with_sizes(call().tokens.responses);
}

at::Tensor SequenceScores::FromPairs(const at::Tensor& chosen, const at::Tensor& rejected) const {
  Require(call(), call().member.needs.responses == Responses::kPair, "FromPairs",
          "Responses::kPair");
  call().Checked(chosen, Per::kExample, "FromPairs");
  call().Checked(rejected, Per::kExample, "FromPairs");
  call().NoteComparison();
  return at::stack({chosen, rejected}, 1).flatten();
}

at::Tensor SequenceScores::FromExamples(const at::Tensor& per_example) const {
  call().Checked(per_example, Per::kExample, "FromExamples");
  call().NoteComparison();
  const std::vector<int64_t>& responses = call().tokens.responses;
  const at::Tensor example = at::repeat_interleave(IndexTensor(responses));
  return per_example.index_select(0, Upload(example, per_example.device()));
}

at::Tensor BatchScores::mismatched_log_ratio() const {
  Require(call(), call().member.needs.mismatched, "mismatched_log_ratio()", "`mismatched`");
  const at::Tensor examples = call().tokens.BatchSequences(Per::kExample);
  const at::Tensor& all = call().tokens.batch->mismatched_log_ratio;
  // A dry run has no values yet.
  return all.defined() ? all.index_select(0, examples) : at::zeros_like(examples, at::kDouble);
}

}  // namespace keel
