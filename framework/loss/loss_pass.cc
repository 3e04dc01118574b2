#include "framework/loss/loss_pass.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <ATen/core/grad_mode.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "framework/distributed/group.h"

namespace keel {
namespace {

constexpr std::string_view kSameCalls =
    ". A loss must make the same calls whatever the scores are, and with any number of tokens, "
    "even none";

bool IsUsableName(std::string_view name) {
  constexpr std::array<std::string_view, 7> kEngineKeys = {"step",   "loss",     "loss_max", "lr",
                                                           "tokens", "examples", "grad_norm"};
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./").find(c) != std::string_view::npos;
  };
  return !name.empty() && std::ranges::all_of(name, plain) &&
         std::ranges::count(kEngineKeys, name) == 0 && !name.starts_with("eval/") &&
         !name.starts_with("perf/");
}

std::string Names(const std::vector<TermKind>& terms) {
  const auto append = [](std::string* out, const TermKind& term) { *out += term.name; };
  return absl::StrCat("[", absl::StrJoin(terms, ", ", append), "]");
}

at::Tensor GradOrZeros(const at::Tensor& leaf) {
  return leaf.grad().defined() ? leaf.grad().contiguous() : at::zeros_like(leaf);
}

}  // namespace

void NamedLoss::Fail(std::string_view problem) const {
  throw LossError(absl::StrCat("the loss ", Quoted(name), " ", problem));
}

LossPass::LossPass(const NamedLoss& loss, const ScoredTokens& tokens, const Scores& scores,
                   const LossRecord* expected, SumOverRanks sum_over_ranks)
    : loss_(loss),
      tokens_(tokens),
      expected_(expected),
      sum_over_ranks_(std::move(sum_over_ranks)) {
  scores_.log_prob = scores.log_prob.detach().to(at::kDouble).requires_grad_();
  if (scores.reference_log_prob.defined()) {
    scores_.reference_log_prob = scores.reference_log_prob.to(at::kDouble);
  }
  Call();
  for (Term& term : terms_.list_) {
    Normalize(term);
    record_.terms.push_back({term.name, term.role, term.values.per, term.values.average});
  }
  if (std::ranges::none_of(record_.terms, &TermKind::minimized)) {
    loss_.Fail(absl::StrCat("minimises nothing", expected_ == nullptr ? "" : kSameCalls));
  }
  if (expected_ == nullptr) return;
  if (record_.poolings.size() < expected_->poolings.size()) {
    loss_.Fail(absl::StrCat("skipped its pooling call at ",
                            expected_->poolings[record_.poolings.size()].caller, kSameCalls));
  }
  if (record_.terms != expected_->terms) {
    loss_.Fail(absl::StrCat("gave the terms ", Names(record_.terms), " where its rehearsal gave ",
                            Names(expected_->terms), ", or averaged them otherwise", kSameCalls));
  }
}

void LossPass::Call() {
  // Even in evaluation, so that the record is the same.
  const at::AutoGradMode track_gradients(true);
  try {
    if (loss_.loss->scope() == Loss::Scope::kToken) {
      static_cast<const TokenLoss&>(*loss_.loss).Compute(TokenScores(*this), terms_);
    } else {
      static_cast<const SequenceLoss&>(*loss_.loss).Compute(SequenceScores(*this), terms_);
    }
  } catch (const LossError&) {
    throw;
  } catch (const CommunicationError&) {
    throw;
  } catch (const c10::Error& error) {
    loss_.Fail(absl::StrCat("failed on ", Counted(tokens_.size(), "token"), ": ",
                            error.what_without_backtrace()));
  } catch (const std::exception& error) {
    loss_.Fail(absl::StrCat("failed on ", Counted(tokens_.size(), "token"), ": ", error.what()));
  }
}

void LossPass::Normalize(Term& term) const {
  const std::string label = absl::StrCat("its term ", Quoted(term.name));
  if (!IsUsableName(term.name)) {
    loss_.Fail(absl::StrCat("must rename ", label, ": a name has only letters, digits and _-./, ",
                            "and is none of the log's own keys"));
  }
  if (std::ranges::count(record_.terms, term.name, &TermKind::name) > 0) {
    loss_.Fail(absl::StrCat("gives ", label, " twice"));
  }
  Values& values = term.values;
  if (values.per != Values::Per::kToken && loss_.loss->scope() == Loss::Scope::kToken) {
    loss_.Fail(absl::StrCat("is a TokenLoss, so ", label, " must be PerToken"));
  }
  values.value = Checked(values.value, values.per, label);
  if (!values.weight.defined()) {
    values.weight = at::ones_like(values.value);
  } else if (values.weight.requires_grad() && term.role == Term::Role::kMinimize) {
    loss_.Fail(absl::StrCat("weights ", label, " by the scores; make that a factor of the value"));
  } else {
    values.weight = Checked(values.weight, values.per, "the weights of " + label).detach();
  }
}

at::Tensor LossPass::Checked(const at::Tensor& x, Values::Per per, std::string_view user) const {
  constexpr std::array kUnits = {"token", "sequence", "example"};
  const std::array sizes = {tokens_.size(), tokens_.batch_sequence.size(0),
                            tokens_.first_sequence.size(0)};
  const auto unit = static_cast<size_t>(per);
  if (!x.defined() || x.sizes() != at::IntArrayRef(sizes[unit])) {
    loss_.Fail(
        absl::StrCat("gave ", user, " the shape ", x.defined() ? c10::str(x.sizes()) : "none",
                     ", where one value for each ", kUnits[unit], " is [", sizes[unit], "]"));
  }
  return x.to(at::kDouble);
}

at::Tensor LossPass::Pool(const at::Tensor& partial, std::source_location caller) {
  LossRecord::Pooling call = {
      .caller = absl::StrCat(std::filesystem::path(caller.file_name()).filename().string(), ":",
                             caller.line(), ":", caller.column()),
      .size = partial.numel(),
      .differentiable = partial.requires_grad()};
  if (expected_ != nullptr) {
    const size_t index = record_.poolings.size();
    const auto* planned =
        index < expected_->poolings.size() ? &expected_->poolings[index] : nullptr;
    if (planned == nullptr || planned->caller != call.caller || planned->size != call.size ||
        planned->differentiable != call.differentiable) {
      loss_.Fail(absl::StrCat(
          "pooled at ", call.caller, ", unlike its rehearsal, which ",
          planned == nullptr ? "had no more to pool" : "pooled other values, at " + planned->caller,
          kSameCalls));
    }
  }
  const at::Tensor total = partial.detach().clone();
  if (sum_over_ranks_) sum_over_ranks_(total);
  if (call.differentiable) exchanges_.push_back({partial, total.requires_grad_()});
  record_.poolings.push_back(std::move(call));
  return total.clone();  // The loss may change it in place.
}

// The adjoint of a summing exchange is another. They run here, last first, and not inside autograd,
// which would skip them on a rank whose share does not depend on them.
at::Tensor LossPass::Backward(const at::Tensor& share) {
  try {
    if (share.requires_grad()) share.backward({}, /*retain_graph=*/true);
    for (; !exchanges_.empty(); exchanges_.pop_back()) {
      const auto& [partial, total] = exchanges_.back();
      const at::Tensor grad = GradOrZeros(total);
      if (sum_over_ranks_) sum_over_ranks_(grad);
      partial.backward(grad, /*retain_graph=*/true);
    }
  } catch (const c10::Error& error) {
    loss_.Fail(absl::StrCat("cannot be differentiated: ", error.what_without_backtrace()));
  }
  return GradOrZeros(scores_.log_prob);
}

at::Tensor Weighted(const Values& values) {
  return at::where(values.weight != 0, values.value, 0) * values.weight;
}

}  // namespace keel
