#include "tests/support/host/rows.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "framework/core/base/random.h"

namespace keel {
namespace {

std::string Field(std::string_view name, const Ids& ids) {
  return absl::StrCat("\"", name, "_ids\": [", absl::StrJoin(ids, ", "), "]");
}

std::string Line(const std::vector<std::string>& fields) {
  return absl::StrCat("{", absl::StrJoin(fields, ", "), "}\n");
}

}  // namespace

std::string IdsRow(const Ids& prompt, const Ids& response) {
  return Line({Field("prompt", prompt), Field("response", response)});
}

std::string IdsPair(const Ids& prompt, const Ids& chosen, const Ids& rejected) {
  return Line({Field("prompt", prompt), Field("chosen", chosen), Field("rejected", rejected)});
}

std::string IdsGroup(const Ids& prompt, const std::vector<Ids>& responses,
                     const std::string& numbers) {
  const auto append = [](std::string* out, const Ids& ids) {
    absl::StrAppend(out, "[", absl::StrJoin(ids, ", "), "]");
  };
  return Line({Field("prompt", prompt),
               "\"responses_ids\": [" + absl::StrJoin(responses, ", ", append) + "]", numbers});
}

std::string Repeated(const std::string& row, int times) {
  return absl::StrJoin(std::vector(times, row), "");
}

Ids RandomIds(int count, uint64_t seed) {
  const RandomStream random(seed, "ids");
  Ids ids(count);
  for (int i = 0; i < count; ++i) ids[i] = static_cast<int>(random.Bits(i) % kTinyVocabulary);
  return ids;
}

std::string RaggedRows(int count, uint64_t seed) {
  const RandomStream random(seed, "rows");
  uint64_t draws = 0;
  const auto ids = [&](int least, int most) {
    const int length = least + static_cast<int>(random.Bits(draws++) % (most - least + 1));
    return RandomIds(length, random.Bits(draws++));
  };
  std::string rows;
  for (int i = 0; i < count; ++i) {
    const Ids prompt = ids(0, 11);
    const int least = prompt.empty() ? 2 : 1;
    rows += Line({Field("prompt", prompt), Field("response", ids(least, 14)),
                  Field("chosen", ids(least, 14)), Field("rejected", ids(least, 14))});
  }
  return rows;
}

std::string RaggedRollouts(int count) {
  std::string rows;
  for (int i = 0; i < count; ++i) {
    const auto ids = [&](int part) { return RandomIds(2 + (3 * i + part) % 5, 4 * i + part); };
    rows +=
        IdsGroup(ids(0), {ids(1), ids(2), ids(3)}, absl::StrCat("\"rewards\": [0, 1, ", i, "]"));
  }
  return rows;
}

std::vector<std::map<std::string, double>> NumbersOf(const std::vector<Metrics>& log) {
  std::vector<std::map<std::string, double>> lines;
  lines.reserve(log.size());
  for (const Metrics& line : log) {
    std::erase_if(lines.emplace_back(line.entries().begin(), line.entries().end()),
                  [](const auto& entry) { return IsPerformanceKey(entry.first); });
  }
  return lines;
}

testing::AssertionResult WithinTheBound(const std::vector<Metrics>& actual,
                                        const std::vector<Metrics>& expected) {
  const auto got = NumbersOf(actual);
  const auto wanted = NumbersOf(expected);
  if (wanted.empty() || got.size() != wanted.size())
    return testing::AssertionFailure() << got.size() << " lines against " << wanted.size();
  for (size_t i = 0; i < wanted.size(); ++i) {
    for (const auto& [key, value] : wanted[i]) {
      const double found = actual[i].Find(key).value_or(NAN);
      if (got[i].size() == wanted[i].size() &&
          std::abs(found - value) <= 1e-10 * std::abs(value) + 1e-12)
        continue;
      return testing::AssertionFailure()
             << key << " differs: " << actual[i].ToJson() << " against " << expected[i].ToJson();
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace keel
