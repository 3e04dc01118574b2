#include "trainers/cached_reference.h"

#include <cstring>

#include "framework/core/base/digest.h"

namespace keel {
namespace {

std::string_view BytesOf(const at::Tensor& values) {
  return {static_cast<const char*>(values.const_data_ptr()), values.nbytes()};
}

absl::StatusOr<fs::path> FileFor(const Training& training, const Batch& all) {
  Digest tokens;
  for (const Example& example : all.examples()) {
    tokens.Add(absl::StrCat(example.responses.size())).AddItems(example.prompt);
    for (const TokenSpan response : example.responses) tokens.AddItems(response);
    for (const Mask mask : example.masks) tokens.AddItems(mask);
  }
  const fs::path folder = training.cache_folder() / "reference-1";
  if (const absl::Status made = CreateFolders(folder); !made.ok()) {
    return InputError("run.cache_dir: ", made.message());
  }
  KEEL_ASSIGN_OR_RETURN(const std::string model, training.ReferenceDigest());
  return folder / absl::StrCat(model, "-", tokens.Hex());
}

// Fills `values` and returns true if the file has the right size and checksum.
bool Read(const fs::path& path, const at::Tensor& values) {
  const absl::StatusOr<MappedFile> file = MappedFile::Open(path);
  if (!file.ok() || file->bytes().size() != Digest::kHexLength + values.nbytes()) return false;
  const std::string_view body = file->bytes().substr(Digest::kHexLength);
  if (!file->bytes().starts_with(Digest().Add(body).Hex())) return false;
  std::memcpy(values.data_ptr(), body.data(), body.size());
  return true;
}

absl::StatusOr<at::Tensor> ReadOrCompute(Training& training, const Batch& all) {
  const Group& world = training.world();
  at::Tensor values = at::zeros({all.scored_tokens()}, at::kDouble);
  const at::Tensor found = at::zeros({1});
  fs::path path;
  if (world.rank() == 0) {
    KEEL_ASSIGN_OR_RETURN(path, FileFor(training, all));
    found.fill_(Read(path, values));
  }
  world.AllReduce(found).Wait();

  const std::string what =
      "the reference's log-probabilities for " + Counted(all.size(), "example");
  if (found.item<bool>()) {
    training.Note(absl::StrCat("reading ", what, " from ", path.string()));
    world.AllReduce(values).Wait();
    return values;
  }
  if (Exists(path))
    training.Note(path.string() + " is damaged or unreadable, and will be replaced");
  training.Note(absl::StrCat("computing ", what, ", into ", path.string()));
  KEEL_ASSIGN_OR_RETURN(values, training.ReferenceLogProbs(all));
  if (world.rank() == 0) {
    KEEL_RETURN_IF_ERROR(
        WriteFile(path, absl::StrCat(Digest().Add(BytesOf(values)).Hex(), BytesOf(values))));
  }
  return values;
}

}  // namespace

absl::StatusOr<CachedReference> CachedReference::Get(Training& training, const Batch& all) {
  CachedReference cached;
  for (int64_t i = 0; i <= all.size(); ++i)
    cached.row_starts_.push_back(all.FirstToken(all.FirstSequence(i)));
  if (all.size() > 0) {
    KEEL_ASSIGN_OR_RETURN(cached.log_probs_, ReadOrCompute(training, all));
  }
  return cached;
}

at::Tensor CachedReference::Of(const Batch& batch) const {
  std::vector<at::Tensor> rows;
  for (const int64_t row : batch.rows())
    rows.push_back(log_probs_.slice(0, row_starts_.at(row), row_starts_.at(row + 1)));
  return at::cat(rows);
}

}  // namespace keel
