#include "framework/input/data/rows/numbers.h"

#include <algorithm>
#include <cmath>

#include "framework/core/base/text.h"
#include "framework/input/data/prompt_row.h"

namespace keel {
namespace {

bool IsNumber(const Json& value) { return value.is_number() || value.is_boolean(); }

absl::StatusOr<double> AsNumber(const Field& field, const NumberColumn& column) {
  const Json& value = field.value;
  if (!IsNumber(value))
    return InputError(field.name, " must be a number, but is ", Describe(value));
  const double number =
      value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
  if (!std::isfinite(number)) return InputError(field.name, " is ", number, ", and must be finite");
  if (number < column.lowest)
    return InputError(field.name, " is ", number, ", and must be at least ", column.lowest);
  if (number > column.highest)
    return InputError(field.name, " is ", number, ", and must be at most ", column.highest);
  return number;
}

absl::Status CheckLength(const Field& list, size_t count, std::string_view unit) {
  if (!list.value.is_array()) {
    return InputError(list.name, " must be a list, with an item for each ", unit, ", but is ",
                      Describe(list.value));
  }
  if (list.value.size() == count) return absl::OkStatus();
  return InputError(list.name, " has ", Counted(std::ssize(list.value), "item"), " for ",
                    Counted(static_cast<int64_t>(count), unit));
}

absl::StatusOr<std::vector<double>> AsNumbers(const Field& list, const NumberColumn& column,
                                              size_t count, std::string_view unit) {
  KEEL_RETURN_IF_ERROR(CheckLength(list, count, unit));
  std::vector<double> numbers(count);
  for (size_t i = 0; i < count; ++i) {
    KEEL_ASSIGN_OR_RETURN(numbers[i], AsNumber(Item(list, i), column));
  }
  return numbers;
}

}  // namespace

absl::StatusOr<OwnedExample::Column> NumbersOf(const Fields& row, const NumberColumn& column,
                                               const OwnedExample& example, bool single) {
  using Result = OwnedExample::Column;
  if (column.fallback && !row.HasData(column.key)) {
    return Result{Per::kExample, {{*column.fallback}}};
  }
  KEEL_ASSIGN_OR_RETURN(const Field field,
                        row.Data(column.key, "the loss or the trainer reads its numbers"));
  const bool may_be_one = column.coarsest == Per::kExample ||
                          (column.coarsest == Per::kSequence && example.responses.size() == 1);
  if (column.per == Per::kExample || (may_be_one && IsNumber(field.value))) {
    KEEL_ASSIGN_OR_RETURN(const double number, AsNumber(field, column));
    return Result{Per::kExample, {{number}}};
  }

  const bool nested = (!single && column.coarsest == Per::kToken) ||
                      (field.value.is_array() && !field.value.empty() && field.value[0].is_array());
  if (column.per == Per::kSequence || (!nested && !single)) {
    KEEL_ASSIGN_OR_RETURN(auto numbers,
                          AsNumbers(field, column, example.responses.size(), "response"));
    return Result{Per::kSequence, {std::move(numbers)}};
  }

  if (nested) KEEL_RETURN_IF_ERROR(CheckLength(field, example.responses.size(), "response"));
  Result result = {Per::kToken};
  for (size_t i = 0; i < example.responses.size(); ++i) {
    KEEL_ASSIGN_OR_RETURN(const auto numbers, AsNumbers(nested ? Item(field, i) : field, column,
                                                        example.responses[i].size(), "token"));
    std::vector<double>& scored = result.lists.emplace_back();
    for (const int64_t index : example.ScoredIndices(i)) scored.push_back(numbers[index]);
  }
  return result;
}

absl::StatusOr<double> NumberInRow(std::string_view row_text, const NumberColumn& column) {
  const PromptRow parsed = PromptRow::Parse(row_text);
  const Row row = {.fields = parsed.columns, .all_text = parsed.all_text};
  NumberColumn single = column;
  single.per = single.coarsest = Per::kExample;
  KEEL_ASSIGN_OR_RETURN(const OwnedExample::Column numbers,
                        NumbersOf(Fields(row), single, {.prompt = {0}, .responses = {{0}}}, false));
  return numbers.lists[0][0];
}

absl::StatusOr<std::vector<OwnedExample::Column>> TurnWeights(
    const Fields& row, const std::vector<NumberColumn>& columns,
    std::span<const MaskedTokens> sequences) {
  std::vector<OwnedExample::Column> numbers(columns.size());
  const auto column = std::ranges::find(columns, kTurnWeightKey, &NumberColumn::key);
  if (column != columns.end() && column->per == Per::kToken && !row.HasData(kTurnWeightKey)) {
    OwnedExample::Column& weights = numbers[column - columns.begin()];
    weights.per = Per::kToken;
    for (const MaskedTokens& sequence : sequences) weights.lists.push_back(sequence.weights);
    return numbers;
  }
  for (const MaskedTokens& sequence : sequences) {
    const auto odd = std::ranges::find_if(sequence.weights, [](double x) { return x != 1; });
    if (odd == sequence.weights.end()) continue;
    return InputError(
        "a turn has the weight ", *odd, ", but the loss takes only 0 or 1. ",
        "cross_entropy takes any weight with loss.token_weight_key = ", Quoted(kTurnWeightKey));
  }
  return numbers;
}

}  // namespace keel
