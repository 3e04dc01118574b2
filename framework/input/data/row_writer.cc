#include "framework/input/data/row_writer.h"

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"

namespace keel {

std::string ToJsonLine(const OwnedExample& example, const RowSettings& data, Responses shape,
                       const std::vector<NumberColumn>& columns) {
  Json row = {{data.prompt.ids_key, example.prompt}};
  const std::vector<Column> parts = data.ResponseColumns(shape);
  for (size_t i = 0; i < parts.size(); ++i) {
    row[parts[i].ids_key] = parts[i].is_list ? Json(example.responses) : Json(example.responses[i]);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    auto [per, lists] = example.numbers[i];
    Json& value = row[columns[i].key];
    if (per == Per::kToken) {
      // A row needs a number for every token, including a first token that is not scored.
      for (auto& list : lists)
        list.insert(list.begin(), example.prompt.empty() ? 1 : 0, list.front());
      value = lists;
    } else if (per == Per::kSequence) {
      value = lists[0];

    } else {
      value = lists[0][0] == columns[i].fallback ? Json() : Json(lists[0][0]);
    }
  }
  return row.dump() + "\n";
}

}  // namespace keel
