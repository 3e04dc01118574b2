#include "framework/training/engine/readout.h"

#include <algorithm>

#include <ATen/core/grad_mode.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/linear.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {

at::Tensor OutputHeads::Scalars(const at::Tensor& hidden) const {
  return Matmul(Widened(hidden), Widened(scalar->value).t()).squeeze(1);
}

Readout::Readout(const LossSum& loss, const ScoreSet& wanted, at::Tensor targets, ModelOutput model,
                 std::optional<ModelOutput> teacher, Scores given)
    : loss_(loss),
      wanted_(wanted),
      targets_(std::move(targets)),
      model_(std::move(model)),
      teacher_(std::move(teacher)),
      given_(std::move(given)),
      uses_from_logits_(wanted.lower_bound(Score::kFromLogits) != wanted.end()) {
  const auto needs_logits = [&](Score score) {
    return score != Score::kScalar && !given_.contains(score);
  };
  if (model_.heads.logits && std::ranges::any_of(wanted, needs_logits))
    head_ = &*model_.heads.logits;
}

// What autograd saves for a loss's FromLogits is unknown, so this assumes four copies of the
// logits.
int64_t Readout::KeptBytes(int64_t tokens) const {
  if (head_ == nullptr) return 0;
  const int64_t columns = DivideRoundingUp(head_->whole_vocabulary(), head_->group().size());
  const size_t from_logits =
      uses_from_logits_ ? 4 * c10::elementSize(WideType(hidden().scalar_type())) : 0;
  return tokens * columns * static_cast<int64_t>(hidden().itemsize() + from_logits);
}

Readout::Chunk Readout::Forward(Range rows, bool keep) const {
  const at::Tensor hidden = Rows(model_.hidden, rows);
  Chunk chunk = {rows, Transformed(given_, [&](const at::Tensor& x) { return Rows(x, rows); })};
  if (wanted_.contains(Score::kScalar)) chunk.scores[Score::kScalar] = model_.heads.Scalars(hidden);
  if (head_ == nullptr) return chunk;

  const at::Tensor logits = head_->Logits(hidden);
  if (uses_from_logits_) {
    const FromLogitsPass from_logits = RunFromLogits(rows, logits, /*with_gradient=*/keep);
    if (keep) chunk.from_logits = from_logits;
    const at::Tensor values =
        from_logits.logits.detach().new_zeros({rows.size(), loss_.needs().logit_values});
    Rows(values, head_->OwnTokens(rows.size())).copy_(from_logits.values.detach());
    head_->group().AllReduce(values).Wait();
    for (int i = 0; i < values.size(1); ++i) chunk.scores[LogitValue(i)] = values.select(1, i);
  }
  chunk.softmax = head_->Forward(hidden, Rows(targets_, rows), wanted_, logits);
  if (!keep) chunk.softmax->logits.reset();
  chunk.scores.insert(chunk.softmax->scores.begin(), chunk.softmax->scores.end());
  if (wanted_.contains(Score::kOldLogProb)) {
    chunk.scores.emplace(Score::kOldLogProb, chunk.scores.at(Score::kLogProb));
  }
  return chunk;
}

// FromLogits needs the whole vocabulary, so the tp ranks first reshard the logits by token.
Readout::FromLogitsPass Readout::RunFromLogits(Range rows, const at::Tensor& logits,
                                               bool with_gradient) const {
  const Range own = head_->OwnTokens(rows.size());
  Logits whole = {.model = head_->ToWholeRows(Widened(logits)),
                  .token_id = Rows(Rows(targets_, rows), own)};
  if (teacher_ && teacher_->heads.logits) {
    const FusedHead& head = *teacher_->heads.logits;
    whole.teacher = head.ToWholeRows(Widened(head.Logits(Rows(teacher_->hidden, rows))));
  }
  if (own.empty()) return {whole.model, whole.model.new_empty({0, loss_.needs().logit_values})};

  const at::AutoGradMode track_gradients(with_gradient);
  whole.model.requires_grad_(with_gradient);
  if (!head_->is_exact()) return {whole.model, ValuesFromLogits(whole)};
  // Exact mode takes one token at a time, because ATen may round an element by its place in a
  // tensor.
  const OneThread in_one_order;
  std::vector<at::Tensor> values;
  for (const at::Tensor& row : whole.model.split(1)) {
    const Range token = {std::ssize(values), std::ssize(values) + 1};
    values.push_back(ValuesFromLogits(
        {.model = row,
         .teacher = whole.teacher.defined() ? Rows(whole.teacher, token) : at::Tensor(),
         .token_id = Rows(whole.token_id, token)}));
  }
  return {whole.model, at::cat(values)};
}

at::Tensor Readout::ValuesFromLogits(const Logits& logits) const {
  std::vector<at::Tensor> values;
  for (const LossMember& member : loss_.members()) {
    if (member.needs.logit_values > 0) values.push_back(member.FromLogits(logits));
  }
  return at::cat(values, 1);
}

// Removes the gradients of the FromLogits values from `grads`, backpropagates them, and returns the
// resulting gradient of the logits.
at::Tensor Readout::FromLogitsBackward(Chunk& chunk, Scores& grads) const {
  if (grads.lower_bound(Score::kFromLogits) == grads.end()) return {};
  const auto [logits, values] =
      chunk.from_logits ? *chunk.from_logits
                        : RunFromLogits(chunk.rows, head_->Logits(Rows(model_.hidden, chunk.rows)),
                                        /*with_gradient=*/true);
  chunk.from_logits.reset();
  const at::Tensor values_grad = at::zeros_like(values);
  for (int i = 0; i < values.size(1); ++i) {
    if (const auto grad = grads.extract(LogitValue(i))) {
      values_grad.select(1, i).copy_(Rows(grad.mapped(), head_->OwnTokens(chunk.rows.size())));
    }
  }
  const OneThread in_one_order(head_->is_exact());
  if (values.requires_grad()) values.backward(values_grad);
  return head_->FromWholeRows(logits.grad().defined() ? logits.grad() : at::zeros_like(logits),
                              chunk.rows.size());
}

at::Tensor Readout::Backward(Chunk chunk, Scores grads) const {
  const at::Tensor hidden = Rows(model_.hidden, chunk.rows);
  const auto scalar_grad = grads.extract(Score::kScalar);
  const at::Tensor logits_grad = FromLogitsBackward(chunk, grads);
  at::Tensor hidden_grad = chunk.softmax && (logits_grad.defined() || !grads.empty())
                               ? head_->Backward(*std::move(chunk.softmax), grads, logits_grad)
                               : at::zeros_like(hidden);

  // The scalar head's gradients are identical on all tp ranks and will be summed over them, so
  // the last alone contributes. In exact mode, that is the one with the logits' gradient too.
  if (scalar_grad && model_.heads.tp.rank() + 1 == model_.heads.tp.size()) {
    const Parameter& weight = *model_.heads.scalar;
    const at::Tensor grad = scalar_grad.mapped().unsqueeze(1).to(WideType(hidden.scalar_type()));
    if (!weight.frozen) AddProduct(weight.grad, grad.t(), hidden);
    hidden_grad.add_(grad * weight.value);
  }
  return hidden_grad;
}

}  // namespace keel
