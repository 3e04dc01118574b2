// What a loss can call on its argument. Columns are handed out as copies, which it may change.

#include "framework/loss/loss.h"
#include "framework/loss/loss_pass.h"

namespace keel {

using Per = Values::Per;

at::Tensor TokenScores::log_prob() const { return pass_.scores_.log_prob.clone(); }

at::Tensor TokenScores::reference_log_prob() const {
  if (!pass_.loss_.loss->needs().reference) {
    pass_.loss_.Fail("reads reference_log_prob(), so its needs() must set `reference`");
  }
  return pass_.scores_.reference_log_prob.clone();
}

at::Tensor TokenScores::token_id() const { return pass_.tokens_.id.clone(); }
at::Tensor TokenScores::position() const { return pass_.tokens_.position.clone(); }

at::Tensor SequenceScores::Sum(const at::Tensor& per_token, Caller caller) const {
  const at::Tensor values = pass().Checked(per_token, Per::kToken, "Sum or Mean");
  const ScoredTokens& tokens = pass().tokens_;
  return pass().Pool(
      values.new_zeros({std::ssize(tokens.lengths)}).index_add(0, tokens.sequence, values), caller);
}

at::Tensor SequenceScores::Mean(const at::Tensor& per_token, Caller caller) const {
  return Sum(per_token, caller) / length();
}

at::Tensor SequenceScores::Spread(const at::Tensor& per_sequence) const {
  pass().Checked(per_sequence, Per::kSequence, "Spread");
  return per_sequence.index_select(0, pass().tokens_.sequence);
}

std::vector<at::Tensor> SequenceScores::Gather(const at::Tensor& per_token, Caller caller) const {
  const at::Tensor values = pass().Checked(per_token, Per::kToken, "Gather");
  const ScoredTokens& tokens = pass().tokens_;
  const at::Tensor all = values.new_zeros({c10::sum_integers(tokens.lengths)});
  return pass()
      .Pool(all.index_add(0, tokens.place, values), caller)
      .split_with_sizes(tokens.lengths);
}

at::Tensor SequenceScores::Scatter(const std::vector<at::Tensor>& sequences) const {
  const ScoredTokens& tokens = pass().tokens_;
  const auto fits = [](const at::Tensor& values, int64_t length) {
    return values.sizes() == at::IntArrayRef(length);
  };
  if (!std::ranges::equal(sequences, tokens.lengths, fits)) {
    pass().loss_.Fail("gave Scatter other shapes than Gather returns");
  }
  return at::cat(sequences).index_select(0, tokens.place);
}

at::Tensor SequenceScores::length() const {
  return IndexTensor(pass().tokens_.lengths).to(pass().scores_.log_prob.options());
}

at::Tensor SequenceScores::Chosen(const at::Tensor& per_sequence) const {
  return pass().SideOfPairs(per_sequence, 0);
}

at::Tensor SequenceScores::Rejected(const at::Tensor& per_sequence) const {
  return pass().SideOfPairs(per_sequence, 1);
}

at::Tensor LossPass::SideOfPairs(const at::Tensor& per_sequence, int side) const {
  if (loss_.loss->needs().responses != Responses::kPair) {
    loss_.Fail("calls Chosen or Rejected, so its needs() must ask for Responses::kPair");
  }
  Checked(per_sequence, Per::kSequence, "Chosen or Rejected");
  return per_sequence.index_select(0, tokens_.first_sequence + side);
}

}  // namespace keel
