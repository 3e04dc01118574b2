#include "framework/input/data/content_digest.h"

#include <algorithm>
#include <array>
#include <bit>

#include "framework/core/base/digest.h"
#include "framework/core/base/progress.h"
#include "framework/core/base/text.h"
#include "framework/input/data/cache/record.h"

namespace keel {
namespace {

static_assert(std::endian::native == std::endian::little);

std::string_view LetterOf(Per per) {
  if (per == Per::kToken) return "t";
  return per == Per::kSequence ? "s" : "e";
}

void AddExample(const Example& example, Digest& digest) {
  const std::array<uint64_t, 2> counts = {example.responses.size(), example.numbers.size()};
  digest.AddItems<uint64_t>(counts).AddItems<int32_t>(example.prompt);
  for (size_t i = 0; i < example.responses.size(); ++i) {
    const bool masked = !example.masks.empty() && std::ranges::count(example.masks[i], 0) > 0;
    digest.AddItems<int32_t>(example.responses[i]).AddItems(masked ? example.masks[i] : Mask());
  }
  for (const auto& [per, values] : example.numbers) digest.Add(LetterOf(per)).AddItems(values);
  if (!example.row.empty()) digest.Add(example.row);
}

std::string DigestOfExamples(const Dataset& examples) {
  constexpr int64_t kStrideTokens = int64_t{1} << 20;
  TaskProgress progress("Identifying the data");
  Digest digest;
  int64_t tokens = 0;
  for (int64_t i = 0; i < examples.size(); ++i) {
    const Example example = examples[i];
    AddExample(example, digest);
    tokens += CountTokens(example);
    if (tokens < kStrideTokens) continue;
    tokens = 0;
    examples.DropPages();
    progress.Show(static_cast<double>(i) / static_cast<double>(examples.size()),
                  Counted(i, "example"));
  }
  return digest.Hex();
}

// Returns the text that is cached: the digest, then a checksum that ties it to the data. A partly
// written memo fails the checksum and is ignored.
std::string Memo(const LoadedData& data, const std::string& digest) {
  return digest + Digest().Add(data.digest).Add(digest).Hex();
}

}  // namespace

std::string ContentDigest(const LoadedData& data, const fs::path& cache_folder) {
  if (cache_folder.empty() || data.digest.empty()) return DigestOfExamples(data.examples);
  const fs::path path = cache_folder / "digests" / absl::StrCat("content-", data.digest);
  const std::string memo = ReadFile(path).value_or("");
  std::string digest = memo.substr(0, Digest::kHexLength);
  if (memo == Memo(data, digest)) return digest;

  digest = DigestOfExamples(data.examples);
  if (CreateFolders(path.parent_path()).ok()) WriteFile(path, Memo(data, digest)).IgnoreError();
  return digest;
}

}  // namespace keel
