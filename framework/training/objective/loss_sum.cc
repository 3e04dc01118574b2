#include "framework/training/objective/loss_sum.h"

#include <algorithm>
#include <array>

#include "framework/compute/collectives/group.h"
#include "framework/core/registry/named_module.h"

namespace keel {
namespace {

constexpr std::string_view kDefaultLoss = "cross_entropy";

[[noreturn]] void FailAs(std::string_view name, std::string_view problem) {
  throw LossError(absl::StrCat("the loss ", Quoted(name), " ", problem));
}

// A TokenLoss that asks for single responses can be applied to pairs and groups too.
bool IsForAnyResponse(const Loss& loss) {
  return loss.scope() == Loss::Scope::kToken && loss.needs().responses == Responses::kOne;
}

absl::StatusOr<std::vector<LossMember>> ReadMembers(Options options) {
  const std::vector<std::string> names =
      options.Strings("name", {}, "The names of the losses to sum");
  if (names.empty()) return InputError("loss.name must be a name, or a list of one or more");
  std::vector<LossMember> members;
  for (const std::string& name : names) {
    KEEL_RETURN_IF_ERROR(CheckMemberName("loss", name, names));
    Options own = options.Table(name);
    KEEL_ASSIGN_OR_RETURN(
        auto loss, Registry<Loss>::Make(
                       own.String("name", name, "The loss that this member of the sum uses"), own));
    members.push_back(
        {.name = name,
         .loss = std::move(loss),
         .prefix = name + "/",
         .coefficient = own.NonNegative("coefficient", 1, "The weight of this loss in the sum")});
  }

  if (LossSum(members).needs().responses != Responses::kPair) return members;
  for (LossMember& member : members) {
    if (!IsForAnyResponse(*member.loss)) continue;
    const std::string side = options.Table(member.name)
                                 .Choice("on", {"chosen", "rejected", "both"},
                                         "Which responses of each pair this loss is applied to");
    if (side != "both") member.side = side == "chosen" ? 0 : 1;
  }
  return members;
}

}  // namespace

void LossMember::Fail(std::string_view problem) const { FailAs(name, problem); }

void LossMember::Guard(const std::function<void()>& work,
                       const std::function<std::string()>& doing) const {
  try {
    work();
  } catch (const LossError&) {
    throw;
  } catch (const CommunicationError&) {
    throw;
  } catch (const c10::Error& error) {
    Fail(absl::StrCat("failed ", doing(), ": ", error.what_without_backtrace()));
  } catch (const std::exception& error) {
    Fail(absl::StrCat("failed ", doing(), ": ", error.what()));
  } catch (...) {
    Fail(absl::StrCat("failed ", doing(), ": it threw something that is no std::exception"));
  }
}

at::Tensor LossMember::FromLogits(Logits logits) const {
  if (!needs.teacher) logits.teacher.reset();
  const int64_t tokens = logits.model.size(0);
  std::vector<at::Tensor> values;
  Guard([&] { values = loss->FromLogits(logits); }, [] { return "in FromLogits"; });
  if (std::ssize(values) != needs.logit_values) {
    Fail(absl::StrCat("gave ", Counted(std::ssize(values), "tensor"),
                      " in FromLogits, where needs().logit_values is ", needs.logit_values));
  }
  for (at::Tensor& each : values) {
    if (!each.defined() || each.sizes() != at::IntArrayRef(tokens)) {
      Fail(absl::StrCat("gave the shape ", each.defined() ? c10::str(each.sizes()) : "none",
                        " in FromLogits, where one value for each token is [", tokens, "]"));
    }
    each = each.to(logits.model.scalar_type());
  }
  return at::stack(values, 1);
}

LossSum::LossSum(std::vector<LossMember> members) : members_(std::move(members)) {
  for (LossMember& member : members_) {
    const Needs& own = member.needs = member.loss->needs();
    absl::StrAppend(&name_, name_.empty() ? "" : " + ", member.name);
    scope_ = std::max(scope_, member.loss->scope());
    needs_.responses = std::max(needs_.responses, own.responses);
    needs_.reference |= own.reference;
    needs_.old_policy |= own.old_policy;
    MergeColumns(own.columns, needs_.columns);
    needs_.scalar_head = std::max(needs_.scalar_head, own.scalar_head);
    member.first_logit_value = needs_.logit_values;
    needs_.logit_values += own.logit_values;
    needs_.teacher |= own.teacher;
    needs_.mismatched |= own.mismatched;
  }
}

absl::StatusOr<LossSum> LossSum::Read(Options options) {
  std::vector<LossMember> members;
  if (options.HasList("name")) {
    KEEL_ASSIGN_OR_RETURN(members, ReadMembers(options));
  } else {
    LossMember& only = members.emplace_back();
    only.name = options.String("name", kDefaultLoss, "The loss, or a list of losses to sum");
    KEEL_ASSIGN_OR_RETURN(only.loss, Registry<Loss>::Make(only.name, options));
  }
  LossSum sum(std::move(members));
  KEEL_RETURN_IF_ERROR(sum.CheckMembers());
  return sum;
}

absl::Status LossSum::CheckMembers() const {
  for (const LossMember& member : members_) {
    const Needs& own = member.needs;
    std::string_view problem;
    if (own.responses != needs_.responses && !IsForAnyResponse(*member.loss)) {
      problem = "needs another shape of example than the rest of the sum";
    } else if (own.scalar_head != ScalarHead::kNone && own.scalar_head != needs_.scalar_head) {
      problem = "needs another scalar head than the rest of the sum";
    } else if (own.logit_values < 0 || (own.teacher && own.logit_values == 0)) {
      problem = "must set needs().logit_values to the number of tensors that FromLogits gives";
    } else if (own.old_policy && own.responses != Responses::kGroup) {
      problem = "needs an old policy, which only Responses::kGroup has";
    } else if (own.mismatched &&
               (!member.has_batch_scope() || !own.reference || own.responses != Responses::kOne)) {
      problem =
          "needs mismatched responses, so it must be a BatchLoss on single responses with a "
          "reference";
    } else if (needs_.scalar_head == ScalarHead::kAfterToken &&
               (own.reference || own.old_policy || own.logit_values > 0)) {
      problem = "needs logits, which a model with ScalarHead::kAfterToken does not have";
    }
    if (!problem.empty()) return InputError("the loss ", Quoted(member.name), " ", problem);
  }
  return absl::OkStatus();
}

void LossSum::Fail(std::string_view problem) const { FailAs(name_, problem); }

std::string_view ScopeName(Loss::Scope scope) {
  constexpr std::array<std::string_view, 3> kNames = {"token", "sequence", "batch"};
  return kNames.at(static_cast<size_t>(scope));
}

void MergeColumns(const std::vector<NumberColumn>& more, std::vector<NumberColumn>& columns) {
  for (const NumberColumn& column : more) {
    const auto known = std::ranges::find(columns, column.key, &NumberColumn::key);
    if (known == columns.end()) {
      columns.push_back(column);
      continue;
    }
    known->per = std::max(known->per, column.per);
    known->coarsest = std::min(known->coarsest, column.coarsest);
    known->lowest = std::max(known->lowest, column.lowest);
    known->highest = std::min(known->highest, column.highest);
    if (known->fallback != column.fallback) known->fallback.reset();
  }
}

}  // namespace keel
