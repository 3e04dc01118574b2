#include "framework/runtime/weights/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include <ATen/ATen.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/range.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

static_assert(std::endian::native == std::endian::little);

using NamedType = std::pair<std::string_view, at::ScalarType>;
constexpr std::array<NamedType, 6> kFloatTypes = {{{"F64", at::kDouble},
                                                   {"F32", at::kFloat},
                                                   {"F16", at::kHalf},
                                                   {"BF16", at::kBFloat16},
                                                   {"F8_E4M3", at::kFloat8_e4m3fn},
                                                   {"F8_E5M2", at::kFloat8_e5m2}}};

struct HeaderEntry {
  std::string name;
  std::string type;
  std::vector<int64_t> shape;
  Range bytes;
};

bool IsListOfSizes(const Json& list) {
  return list.is_array() && std::ranges::all_of(list, [](const Json& size) {
           return size.is_number_unsigned() && size.get<uint64_t>() < (uint64_t{1} << 60);
         });
}

absl::StatusOr<std::vector<HeaderEntry>> ParseHeader(std::string_view text) {
  KEEL_ASSIGN_OR_RETURN(Json header, ParseJsonObject(text));
  header.erase("__metadata__");
  std::vector<HeaderEntry> entries;
  for (const auto& [name, entry] : header.items()) {
    if (!entry.is_object() || !entry["dtype"].is_string() || !IsListOfSizes(entry["shape"]) ||
        !IsListOfSizes(entry["data_offsets"]) || entry["data_offsets"].size() != 2) {
      return InputError("the entry of ", Quoted(name), " is malformed");
    }
    entries.push_back({name,
                       entry["dtype"],
                       entry["shape"],
                       {entry["data_offsets"][0], entry["data_offsets"][1]}});
  }
  std::ranges::sort(entries, {}, [](const HeaderEntry& entry) {
    return std::pair(entry.bytes.begin, entry.bytes.end);
  });
  return entries;
}

absl::StatusOr<at::Tensor> View(const HeaderEntry& entry, std::string_view data,
                                const MappedFile& file) {
  const auto known = std::ranges::find(kFloatTypes, entry.type, &NamedType::first);
  if (known == kFloatTypes.end()) return at::Tensor();
  const at::ScalarType type = known->second;
  auto bytes = static_cast<double>(c10::elementSize(type));  // A double cannot overflow here.
  for (const int64_t size : entry.shape) bytes *= static_cast<double>(size);
  if (bytes != static_cast<double>(entry.bytes.size())) {
    return InputError("the shape of ", Quoted(entry.name), " does not match its bytes");
  }
  char* start = const_cast<char*>(data.data()) + entry.bytes.begin;
  return at::from_blob(start, entry.shape, [file](void* /*data*/) {}, type);
}

absl::StatusOr<std::map<std::string, at::Tensor>> ViewAll(const MappedFile& file) {
  std::string_view rest = file.bytes();
  if (rest.starts_with("version https://git-lfs")) {
    return InputError("it is a Git LFS pointer; run `git lfs pull`");
  }
  uint64_t header_size = 0;
  if (rest.size() < sizeof(header_size)) return InputError("it is too short to have a header");
  std::memcpy(&header_size, rest.data(), sizeof(header_size));
  rest.remove_prefix(sizeof(header_size));
  if (header_size > rest.size()) return InputError("its header runs past the end of the file");
  KEEL_ASSIGN_OR_RETURN(const auto entries, ParseHeader(rest.substr(0, header_size)));
  rest.remove_prefix(header_size);

  int64_t end = 0;
  for (const HeaderEntry& entry : entries) {
    if (entry.bytes.begin != end || entry.bytes.size() < 0) {
      return InputError("the bytes of ", Quoted(entry.name),
                        " do not follow the previous tensor's");
    }
    end = entry.bytes.end;
  }
  if (end != std::ssize(rest)) {
    return InputError("its header describes ", WithCommas(end), " bytes of tensors, and it has ",
                      WithCommas(std::ssize(rest)));
  }
  std::map<std::string, at::Tensor> tensors;
  for (const HeaderEntry& entry : entries) {
    KEEL_ASSIGN_OR_RETURN(tensors[entry.name], View(entry, rest, file));
  }
  return tensors;
}

}  // namespace

absl::StatusOr<SafetensorsFile> SafetensorsFile::Open(const fs::path& path) {
  SafetensorsFile opened;
  KEEL_ASSIGN_OR_RETURN(opened.file_, MappedFile::Open(path));
  auto tensors = ViewAll(opened.file_);
  if (!tensors.ok()) return WithContext(tensors.status(), path.string() + " is damaged");
  opened.tensors_ = *std::move(tensors);
  return opened;
}

at::Tensor Aligned(const at::Tensor& view) {
  if (reinterpret_cast<uintptr_t>(view.const_data_ptr()) % view.itemsize() == 0) return view;
  at::Tensor copy = at::empty_like(view);
  std::memcpy(copy.data_ptr(), view.const_data_ptr(), view.nbytes());
  return copy;
}

absl::StatusOr<SafetensorsWriter> SafetensorsWriter::Create(const fs::path& path,
                                                            const std::vector<NamedShape>& entries,
                                                            at::ScalarType type) {
  Json header = {{"__metadata__", {{"format", "pt"}}}};
  size_t offset = 0;
  for (const auto& [name, shape] : entries) {
    const size_t end = offset + c10::multiply_integers(shape) * c10::elementSize(type);
    header[name] = {{"dtype", std::ranges::find(kFloatTypes, type, &NamedType::second)->first},
                    {"shape", shape},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize(8 * DivideRoundingUp(std::ssize(text), 8), ' ');  // Aligns the tensors.
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{text.size()});

  KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  KEEL_RETURN_IF_ERROR(file.Append(std::string(size.begin(), size.end()) + text));
  return SafetensorsWriter(std::move(file), type);
}

absl::Status SafetensorsWriter::Append(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.to(at::kCPU, type_).contiguous();
  return file_.Append({static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()});
}

absl::Status WriteSafetensors(const fs::path& path,
                              const std::map<std::string, at::Tensor>& tensors,
                              at::ScalarType type) {
  std::vector<NamedShape> entries;
  entries.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) entries.push_back({name, tensor.sizes().vec()});
  KEEL_ASSIGN_OR_RETURN(SafetensorsWriter writer, SafetensorsWriter::Create(path, entries, type));
  for (const auto& [name, tensor] : tensors) KEEL_RETURN_IF_ERROR(writer.Append(tensor));
  return SyncFile(path);
}

}  // namespace keel
