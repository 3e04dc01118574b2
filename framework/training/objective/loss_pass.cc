#include "framework/training/objective/loss_pass.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <ATen/core/grad_mode.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "framework/compute/device/upload.h"

namespace keel {
namespace {

constexpr std::string_view kSameCalls =
    ". A loss must make the same calls whatever the scores are, and with any number of tokens, "
    "even none";

constexpr std::array<std::string_view, 8> kEngineKeys = {
    "step", "loss", "loss_max", "lr", "tokens", "examples", "grad_norm", "skipped"};

bool IsUsableName(std::string_view name) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./").find(c) != std::string_view::npos;
  };
  return !name.empty() && std::ranges::all_of(name, plain) &&
         std::ranges::count(kEngineKeys, name) == 0 && !name.starts_with("eval/") &&
         !name.starts_with("perf/");
}

std::vector<TermKind> TermsOf(const LossMember& member, std::vector<TermKind> terms) {
  std::erase_if(terms, [&](const TermKind& term) { return term.member != &member; });
  return terms;
}

std::string Names(const std::vector<TermKind>& terms) {
  const auto append = [](std::string* out, const TermKind& term) { *out += term.name; };
  return absl::StrCat("[", absl::StrJoin(terms, ", ", append), "]");
}

// The value of a score in a dry run. It is within the score's valid range, so a loss that checks
// its input accepts it.
double Placeholder(Score score) {
  const bool is_log =
      score == Score::kLogProb || score == Score::kReferenceLogProb || score == Score::kOldLogProb;
  return is_log ? -1 : 1;
}

at::Tensor Leaf(Score score, const at::Tensor& values) {
  return values.detach().to(at::kDouble).requires_grad_(IsDifferentiable(score));
}

}  // namespace

LossPass::LossPass(const LossSum& loss, const ScoredTokens& tokens) : loss_(loss), tokens_(tokens) {
  CallMembers();
}

LossPass::LossPass(const LossSum& loss, const ScoredTokens& tokens, const Scores& scores,
                   const LossRecord& expected, SumOverRanks sum_over_ranks)
    : loss_(loss),
      tokens_(tokens),
      expected_(&expected),
      sum_over_ranks_(std::move(sum_over_ranks)) {
  for (const auto& [score, values] : scores) scores_[score] = Leaf(score, values);
  CallMembers();
}

void LossPass::CallMembers() {
  // Autograd is on even in evaluation, so that the record matches the one from training.
  const at::AutoGradMode track_gradients(true);
  for (const LossMember& member : loss_.members()) {
    Call(member);
    if (std::ranges::none_of(TermsOf(member, record_.terms), &TermKind::minimized)) {
      member.Fail(absl::StrCat("minimises nothing", expected_ == nullptr ? "" : kSameCalls));
    }
    if (expected_ != nullptr) CheckAgainstDryRun(member);
  }
}

void LossPass::Call(const LossMember& member) {
  LossCall call = {.pass = *this, .member = member, .tokens = tokens_};
  if (member.side) {
    const at::Tensor subset = (tokens_.side == *member.side).nonzero().flatten();
    call.subset = Upload(subset, tokens_.id.device());
    call.tokens = tokens_.Select(subset);
  }
  const bool by_token = member.loss->scope() == Loss::Scope::kToken;
  if (by_token && call.tokens.size() == 0) return AddTermsOfNoTokens(member);

  Terms out;
  const auto compute = [&] {
    if (by_token)
      return static_cast<const TokenLoss&>(*member.loss).Compute(TokenScores(call), out);
    if (member.has_batch_scope())
      return static_cast<const BatchLoss&>(*member.loss).Compute(BatchScores(call), out);
    static_cast<const SequenceLoss&>(*member.loss).Compute(SequenceScores(call), out);
  };
  member.Guard(compute, [&] {
    return absl::StrCat("on ", Counted(call.tokens.size(), "token"),
                        out.list_.empty() ? ", before its first term"
                                          : ", after its term " + Quoted(out.list_.back().name));
  });
  for (Term& term : out.list_) AddTerm(call, std::move(term));
}

void LossPass::AddTerm(const LossCall& call, Term term) {
  const LossMember& member = call.member;
  const std::string label = absl::StrCat("its term ", Quoted(term.name));
  if (term.name.empty() || !IsUsableName(term.name.insert(0, member.prefix))) {
    member.Fail(absl::StrCat("must rename ", label, ": a name has only letters, digits and _-./, ",
                             "and is none of the log's own keys: ",
                             absl::StrJoin(kEngineKeys, ", "), ", eval/... and perf/..."));
  }
  if (std::ranges::count(record_.terms, term.name, &TermKind::name) > 0) {
    member.Fail(absl::StrCat("gives ", label, " twice"));
  }

  Values& values = term.values;
  const bool minimized = term.role == Term::Role::kMinimize;
  if (values.per != Per::kToken && member.loss->scope() == Loss::Scope::kToken) {
    member.Fail(absl::StrCat("is a TokenLoss, so ", label, " must be PerToken"));
  }
  values.value = call.Checked(values.value, values.per, label);
  if (!values.weight.defined()) {
    values.weight = at::ones_like(values.value);
  } else if (values.weight.requires_grad() && minimized) {
    member.Fail(absl::StrCat("weights ", label, " by the scores; make that a factor of the value",
                             member.has_batch_scope() ? ", or detach the weights" : ""));
  } else {
    values.weight = call.Checked(values.weight, values.per, "the weights of " + label).detach();
  }

  if (!std::isfinite(term.coefficient))
    member.Fail("gives " + label + " a coefficient that is not finite");

  if (call.subset.defined()) {
    for (at::Tensor* part : {&values.value, &values.weight}) {
      *part = part->new_zeros({tokens_.size()}).index_copy(0, call.subset, *part);
    }
  }
  record_.needs_whole_examples |= values.per == Per::kExample;
  record_.terms.push_back({term.name, term.role, values.per, values.average,
                           term.coefficient * member.coefficient, &member});
  terms_.push_back(std::move(term));
}

// A TokenLoss is never called with zero tokens. A member that sees only one side of each pair can
// be left with none, so this adds its terms with zero weight instead.
void LossPass::AddTermsOfNoTokens(const LossMember& member) {
  KEEL_CHECK(expected_ != nullptr);
  const at::Tensor zeros = at::zeros_like(tokens_.id, at::kDouble);
  for (const TermKind& kind : TermsOf(member, expected_->terms)) {
    terms_.push_back({kind.name, kind.role, PerToken(zeros, kind.average).WeightedBy(zeros)});
    record_.terms.push_back(kind);
  }
}

void LossPass::CheckAgainstDryRun(const LossMember& member) const {
  const size_t pooled = record_.poolings.size();
  if (pooled < expected_->poolings.size() && expected_->poolings[pooled].member == &member) {
    member.Fail(absl::StrCat("skipped its pooling call at ", expected_->poolings[pooled].caller,
                             kSameCalls));
  }
  const std::vector<TermKind> given = TermsOf(member, record_.terms);
  const std::vector<TermKind> planned = TermsOf(member, expected_->terms);
  if (given != planned) {
    member.Fail(absl::StrCat("gave the terms ", Names(given), " where its dry run gave ",
                             Names(planned), ", or averaged or scaled them otherwise", kSameCalls));
  }
}

// The backward pass of an all-reduce is an all-reduce of the gradient. These run here, in reverse
// order, and not inside autograd, which would skip them on a rank whose share does not depend on
// them.
Scores LossPass::Backward(const at::Tensor& share) {
  try {
    if (share.requires_grad()) share.backward({}, /*retain_graph=*/true);
    for (; !exchanges_.empty(); exchanges_.pop_back()) {
      const auto& [partial, total] = exchanges_.back();
      const at::Tensor grad =
          total.grad().defined() ? total.grad().contiguous() : at::zeros_like(total);
      if (sum_over_ranks_) sum_over_ranks_(grad);
      partial.backward(grad, /*retain_graph=*/true);
    }
  } catch (const c10::Error& error) {
    loss_.Fail(absl::StrCat("cannot be differentiated: ", error.what_without_backtrace()));
  }
  Scores grads;
  for (const auto& [score, leaf] : scores_) {
    if (leaf.grad().defined()) grads[score] = leaf.grad();
  }
  return grads;
}

at::Tensor LossCall::Read(Score score, std::string_view name) const {
  if (pass.loss_.needs().scalar_head == ScalarHead::kAfterToken && score != Score::kScalar) {
    member.Fail(absl::StrCat("reads ", name, "(), and a model with ScalarHead::kAfterToken, as a ",
                             "reward model is, has no logits"));
  }
  if (!pass.scores_.contains(score)) {
    if (pass.expected_ != nullptr) {
      member.Fail(absl::StrCat("read ", name, "(), which its dry run did not", kSameCalls));
    }
    pass.scores_[score] = Leaf(score, at::full({pass.tokens_.size()}, Placeholder(score)));
  }
  pass.record_.reads.insert(score);
  const at::Tensor& all = pass.scores_[score];
  return subset.defined() ? all.index_select(0, subset) : all.clone();
}

at::Tensor LossCall::Pool(const at::Tensor& partial, std::string_view caller) const {
  LossRecord::Pooling call = {.caller = std::string(caller),
                              .size = partial.numel(),
                              .differentiable = partial.requires_grad(),
                              .member = &member};
  if (pass.expected_ != nullptr) {
    const size_t index = pass.record_.poolings.size();
    const std::vector<LossRecord::Pooling>& all = pass.expected_->poolings;
    if (index >= all.size() || all[index] != call) {
      member.Fail(absl::StrCat("pooled at ", call.caller, ", unlike its dry run, which ",
                               index >= all.size() ? "had no more to pool"
                                                   : "pooled other values, at " + all[index].caller,
                               kSameCalls));
    }
  }

  const at::Tensor total = partial.detach().clone();
  if (pass.sum_over_ranks_) pass.sum_over_ranks_(total);
  if (call.differentiable) pass.exchanges_.push_back({partial, total.requires_grad_()});
  pass.record_.poolings.push_back(std::move(call));
  return total.clone();  // The loss may change it in place.
}

at::Tensor LossCall::Checked(const at::Tensor& x, Per per, std::string_view user) const {
  constexpr std::array kUnits = {"token", "sequence", "example"};
  const std::array sizes = {tokens.size(), tokens.batch_sequence.size(0),
                            tokens.first_sequence.size(0)};
  const auto unit = static_cast<size_t>(per);
  if (!x.defined() || x.sizes() != at::IntArrayRef(sizes[unit])) {
    member.Fail(
        absl::StrCat("gave ", user, " the shape ", x.defined() ? c10::str(x.sizes()) : "none",
                     ", where one value for each ", kUnits[unit], " is [", sizes[unit], "]"));
  }
  if (x.device() != tokens.id.device()) {
    member.Fail(absl::StrCat("gave ", user, " on ", x.device().str(), ", and its scores are on ",
                             tokens.id.device().str(),
                             "; make new tensors with a score's options()"));
  }
  return x.to(at::kDouble);
}

at::Tensor Weighted(const Values& values) {
  return at::where(values.weight != 0, values.value, 0) * values.weight;
}

}  // namespace keel
