// What a job minimises: one loss, or a weighted sum of several.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "framework/training/objective/loss.h"

namespace keel {

// Thrown when a loss breaks its contract. The message names the loss.
class LossError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One loss of a LossSum.
struct LossMember {
  [[noreturn]] void Fail(std::string_view problem) const;

  bool has_batch_scope() const { return loss->scope() == Loss::Scope::kBatch; }

  // Runs `work`, which calls the loss's own code. An exception other than CommunicationError
  // becomes a LossError, with the result of `doing` in its message.
  void Guard(const std::function<void()>& work, const std::function<std::string()>& doing) const;

  // Calls the loss's FromLogits, checks the shapes of its results, and stacks them.
  // [tokens, needs.logit_values]
  at::Tensor FromLogits(Logits logits) const;

  std::string name;
  std::shared_ptr<const Loss> loss;
  std::string prefix;  // Prepended to the names of its terms.
  double coefficient = 1;
  std::optional<int> side;  // Set if it sees only the chosen (0) or rejected (1) responses.

  // Set by LossSum.
  Needs needs;
  int first_logit_value = 0;  // The offset of its FromLogits values among those of all members.
};

class LossSum {
 public:
  LossSum() = default;
  explicit LossSum(std::vector<LossMember> members);

  // Creates the losses that the [loss] section names. Returns an error if they cannot be summed.
  static absl::StatusOr<LossSum> Read(Options options);

  [[noreturn]] void Fail(std::string_view problem) const;

  const std::vector<LossMember>& members() const { return members_; }
  // "dpo", or "dpo + cross_entropy".
  const std::string& name() const { return name_; }
  // These return the union of the members' needs, and the widest of their scopes.
  const Needs& needs() const { return needs_; }
  Loss::Scope scope() const { return scope_; }

  bool has_batch_scope() const { return scope_ == Loss::Scope::kBatch; }
  bool uses_frozen_model() const { return needs_.reference || needs_.teacher; }

 private:
  absl::Status CheckMembers() const;

  std::vector<LossMember> members_;
  std::string name_;
  Needs needs_;
  Loss::Scope scope_ = Loss::Scope::kToken;
};

// Returns "token", "sequence" or "batch".
std::string_view ScopeName(Loss::Scope scope);

// Adds `more` to `columns`. If a key is already there, the merged column accepts only rows that
// satisfy both declarations.
void MergeColumns(const std::vector<NumberColumn>& more, std::vector<NumberColumn>& columns);

}  // namespace keel
