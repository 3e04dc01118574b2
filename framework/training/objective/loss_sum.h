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

// A loss broke its contract. The message names it.
class LossError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct LossMember {
  [[noreturn]] void Fail(std::string_view problem) const;

  // Runs code of the loss's own. An exception becomes a LossError, with `doing` in its message.
  void Guard(const std::function<void()>& work, const std::function<std::string()>& doing) const;

  // Calls FromLogits, and checks its shapes. [tokens, needs.logit_values]
  at::Tensor FromLogits(Logits logits) const;

  std::string name;
  std::shared_ptr<const Loss> loss;
  std::string prefix;  // Of its terms' names.
  double coefficient = 1;
  std::optional<int> side;  // Of each pair, if it sees only one.

  // Set by LossSum.
  Needs needs;
  int first_logit_value = 0;  // Among those of all members.
};

class LossSum {
 public:
  LossSum() = default;
  explicit LossSum(std::vector<LossMember> members);

  // Makes what [loss] names. Members that cannot be summed are an error.
  static absl::StatusOr<LossSum> Read(Options options);

  [[noreturn]] void Fail(std::string_view problem) const;

  const std::vector<LossMember>& members() const { return members_; }
  // "dpo", or "dpo + cross_entropy".
  const std::string& name() const { return name_; }
  // All that any member needs, and the widest scope.
  const Needs& needs() const { return needs_; }
  Loss::Scope scope() const { return scope_; }

  bool uses_frozen_model() const { return needs_.reference || needs_.teacher; }

 private:
  absl::Status CheckMembers() const;

  std::vector<LossMember> members_;
  std::string name_;
  Needs needs_;
  Loss::Scope scope_ = Loss::Scope::kToken;
};

// Adds columns to a list. Where a key is there already, rows must suit both.
void MergeColumns(const std::vector<NumberColumn>& more, std::vector<NumberColumn>& columns);

}  // namespace keel
