// Megatron's indexed data sets: each document is a row {"text_ids": [...]}.
//
// The .bin file is the token ids of all sequences, end to end. The .idx file is, little-endian:
//   "MMIDIDX\0\0", u64 version, u8 type of an id, u64 sequences, u64 boundaries,
//   i32 length[sequences], i64 byte_offset[sequences], i64 boundary[boundaries].
// Document d is the sequences from boundary[d] up to boundary[d + 1].
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/text.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/formats/built_in.h"
#include "framework/input/data/formats/records.h"
#include "framework/input/data/formats/signatures.h"

namespace keel {
namespace {

static_assert(std::endian::native == std::endian::little);

// Nothing in the index is aligned.
template <typename T>
T At(std::string_view array, size_t index = 0) {
  T value;
  std::memcpy(&value, array.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
Json IdsOf(std::string_view bytes) {
  Json::array_t ids(bytes.size() / sizeof(T));
  for (size_t i = 0; i < ids.size(); ++i) {
    // As the parser does, so that a row's types do not depend on its format.
    const T id = At<T>(bytes, i);
    ids[i] = std::cmp_less(id, 0) ? Json(id) : Json(static_cast<std::make_unsigned_t<T>>(id));
  }
  return ids;
}

struct IdType {
  uint8_t code;
  int64_t bytes;
  Json (*read)(std::string_view);
};

constexpr auto kIdTypes = std::to_array<IdType>({{1, 1, IdsOf<uint8_t>},
                                                 {2, 1, IdsOf<int8_t>},
                                                 {3, 2, IdsOf<int16_t>},
                                                 {4, 4, IdsOf<int32_t>},
                                                 {5, 8, IdsOf<int64_t>},
                                                 {8, 2, IdsOf<uint16_t>}});

struct Index {
  int64_t sequences() const { return lengths.size() / sizeof(int32_t); }
  int64_t documents() const { return std::ssize(boundaries) / 8 - 1; }

  IdType type;
  std::string_view lengths;
  std::string_view offsets;
  std::string_view boundaries;
};

absl::StatusOr<Index> ParseIndex(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 34;
  if (!bytes.starts_with(kMegatronSignature)) {
    return InputError("it does not start with MMIDIDX, so it is not a Megatron index");
  }
  if (bytes.size() < kHeaderBytes) return InputError("it is cut short");
  const auto version = At<uint64_t>(bytes.substr(9));
  const auto code = At<uint8_t>(bytes.substr(17));
  const auto sequences = At<uint64_t>(bytes.substr(18));
  const auto boundaries = At<uint64_t>(bytes.substr(26));
  bytes.remove_prefix(kHeaderBytes);

  if (version != 1) return InputError("its version is ", version, ", and only 1 is supported");
  const auto type = std::ranges::find(kIdTypes, code, &IdType::code);
  if (type == kIdTypes.end()) {
    return InputError("its dtype code ", int{code}, " is none of Megatron's integer types");
  }
  const uint64_t needed = 12 * sequences + 8 * boundaries;
  if (sequences > bytes.size() || boundaries > bytes.size() || needed > bytes.size()) {
    return InputError("it is cut short");
  }
  if (needed < bytes.size()) {
    return InputError(bytes.size() - needed == sequences
                          ? "it is multimodal, which is not supported"
                          : "it is longer than its header says");
  }
  return Index{.type = *type,
               .lengths = bytes.substr(0, 4 * sequences),
               .offsets = bytes.substr(4 * sequences, 8 * sequences),
               .boundaries = bytes.substr(12 * sequences)};
}

// Passes only if the documents cover every byte of the .bin file once, in order.
absl::Status CheckIndex(const Index& index, int64_t token_bytes) {
  int64_t end = 0;
  for (int64_t i = 0; i < index.sequences(); ++i) {
    const auto length = At<int32_t>(index.lengths, i);
    if (length < 0 || At<int64_t>(index.offsets, i) != end) {
      return InputError("it is damaged: sequence ", i + 1, " has a wrong length or offset");
    }
    end += length * index.type.bytes;
  }
  if (end != token_bytes) {
    return InputError("it describes ", Counted(end, "byte"), " of tokens, and the .bin file has ",
                      WithCommas(token_bytes), "; one is cut short, or they are not a pair");
  }
  const auto boundary = [&](int64_t i) { return At<int64_t>(index.boundaries, i); };
  bool covers = index.documents() >= 0 && boundary(0) == 0 &&
                boundary(index.documents()) == index.sequences();
  for (int64_t i = 0; covers && i < index.documents(); ++i) covers = boundary(i) <= boundary(i + 1);
  if (!covers)
    return InputError("it is damaged: its documents do not cover its sequences in order");
  return absl::OkStatus();
}

struct Corpus {
  int64_t StartOf(int64_t document) const {
    const auto sequence = At<int64_t>(index.boundaries, document);
    return sequence < index.sequences() ? At<int64_t>(index.offsets, sequence)
                                        : std::ssize(tokens.bytes());
  }

  absl::Status VisitDocument(int64_t document, const RowVisitor& visit) const {
    const size_t size = StartOf(document + 1) - StartOf(document);
    if (size == 0) return absl::OkStatus();
    if (size > kLongestRowBytes) return RowTooLong();
    Json fields;
    fields["text_ids"] = index.type.read(tokens.bytes().substr(StartOf(document), size));
    return visit({.fields = fields, .repeated_keys = {}});
  }

  absl::Status Visit(int64_t first, int64_t end, const RowVisitor& visit) const {
    for (int64_t document = first; document < end; ++document) {
      if (const absl::Status status = VisitDocument(document, visit); !status.ok()) {
        return WithContext(status, absl::StrCat(name, ": document ", document + 1));
      }
    }
    index_file.DropPages();
    tokens.DropPages();
    return absl::OkStatus();
  }

  std::string name;
  MappedFile index_file;
  MappedFile tokens;
  Index index;  // In `index_file`.
};

absl::StatusOr<Corpus> OpenCorpus(const MegatronFiles& files) {
  if (Exists(files.index) != Exists(files.tokens)) {
    return Unreadable(Exists(files.index) ? files.tokens : files.index,
                      "it is missing, and Megatron data is a .bin file with its .idx file");
  }
  KEEL_ASSIGN_OR_RETURN(const MappedFile index_file, MappedFile::Open(files.index));
  KEEL_ASSIGN_OR_RETURN(const MappedFile tokens, MappedFile::Open(files.tokens));
  const absl::StatusOr<Index> index = ParseIndex(index_file.bytes());
  const absl::Status status =
      index.ok() ? CheckIndex(*index, std::ssize(tokens.bytes())) : index.status();
  if (status.ok()) return Corpus{Printable(files.tokens.string()), index_file, tokens, *index};
  // Token ids can look like any signature, so signatures only explain a failure.
  KEEL_RETURN_IF_ERROR(RefuseForeignFile(index_file.bytes(), files.index));
  KEEL_RETURN_IF_ERROR(RefuseForeignFile(tokens.bytes(), files.tokens));
  return Unreadable(files.index, status.message());
}

class Megatron : public DataFormat {
 public:
  absl::StatusOr<std::vector<RowBlock>> Split(const fs::path& path) const override {
    return SplitMegatron(MegatronFiles::Of(path));
  }

  std::vector<fs::path> FilesRead(const fs::path& path) const override {
    const MegatronFiles files = MegatronFiles::Of(path);
    return {files.index, files.tokens};
  }
};

KEEL_REGISTER(DataFormat, "megatron", Megatron, "Token ids in Megatron's .bin and .idx files");

}  // namespace

MegatronFiles MegatronFiles::Of(const fs::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension != ".idx" && extension != ".bin") {
    return {.index = path.string() + ".idx", .tokens = path.string() + ".bin"};
  }
  const auto sibling = [&](const std::string& wanted) {
    if (wanted == extension) return path;
    const fs::path lower = fs::path(path).replace_extension(wanted);
    const fs::path upper = fs::path(path).replace_extension(absl::AsciiStrToUpper(wanted));
    return !Exists(lower) && Exists(upper) ? upper : lower;
  };
  return {.index = sibling(".idx"), .tokens = sibling(".bin")};
}

absl::StatusOr<std::vector<RowBlock>> SplitMegatron(const MegatronFiles& files) {
  KEEL_ASSIGN_OR_RETURN(Corpus opened, OpenCorpus(files));
  const auto corpus = std::make_shared<const Corpus>(std::move(opened));
  std::vector<RowBlock> blocks;
  for (int64_t first = 0, end = 1; end <= corpus->index.documents(); ++end) {
    const size_t bytes = corpus->StartOf(end) - corpus->StartOf(first);
    if (bytes < kBlockBytes && end < corpus->index.documents()) continue;
    blocks.emplace_back(std::bind_front(&Corpus::Visit, corpus, first, end));
    first = end;
  }
  corpus->index_file.DropPages();
  return blocks;
}

}  // namespace keel
