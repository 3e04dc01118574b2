#include "framework/output/run_folder/manifest.h"

#include <algorithm>
#include <fstream>

#include <nlohmann/json.hpp>

#include "framework/core/base/digest.h"
#include "framework/core/base/json.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

// Format 2 adds checkpoints that leave out frozen weights, and format 3 adds regions of several
// pieces. A checkpoint is written in the lowest format that can describe it.
constexpr int kCheckpointFormat = 3;
constexpr std::string_view kVersionKey = "keel_checkpoint_format";
constexpr std::string_view kChecksumFile = "manifest.xxh128";

template <typename... Pieces>
absl::Status Damage(const Pieces&... pieces) {
  return absl::DataLossError(absl::StrCat(pieces...));
}

// Formats the manifest's checksum as xxhsum prints it.
std::string ChecksumLine(std::string_view manifest) {
  return absl::StrCat(Digest().AddRaw(manifest).Hex(), "  ", kManifestFile, "\n");
}

Json ToJson(Range range) { return {range.begin, range.end}; }
Range ToRange(const Json& pair) { return {pair.at(0), pair.at(1)}; }

Json ToJson(const StoredFile& file) {
  Json json = {{"name", file.name}, {"bytes", file.bytes}, {"xxh128", file.checksum}};
  for (const auto& [parameter, region] : file.regions) {
    Json& entry = json["regions"][parameter];
    entry["elements"] = ToJson(region.elements);
    if (region.dim) entry.update({{"dim", *region.dim}, {"block", ToJson(region.block)}});
    for (const Range piece : region.pieces) entry["pieces"].push_back(ToJson(piece));
  }
  return json;
}

StoredFile ToFile(const Json& json) {
  StoredFile file = {json.at("name"), json.at("bytes"), json.at("xxh128")};
  const Json regions = json.value("regions", Json::object());
  for (const auto& [parameter, entry] : regions.items()) {
    Region& region = file.regions[parameter];
    region.elements = ToRange(entry.at("elements"));
    if (!entry.contains("dim")) continue;
    region.dim = entry.at("dim").get<int64_t>();
    region.block = ToRange(entry.at("block"));
    for (const Json& piece : entry.value("pieces", Json::array()))
      region.pieces.push_back(ToRange(piece));
  }
  return file;
}

int LowestFormatOf(const Manifest& manifest) {
  for (const StoredFile& file : manifest.files) {
    for (const auto& [parameter, region] : file.regions) {
      if (!region.pieces.empty()) return 3;
    }
  }
  return manifest.base ? 2 : 1;
}

Manifest ToManifest(const Json& json) {
  const Json& data = json.at("data");
  Manifest manifest = {.step = json.at("step"),
                       .skipped_in_a_row = json.at("skipped_in_a_row"),
                       .examples_drawn = data.at("examples_drawn"),
                       .origin = {data.at("batch_shift"), data.at("first_draw")},
                       .identity = json.at("identity"),
                       .optimizer_state = json.at("optimizer").at("state"),
                       .optimizer_counters = json.at("optimizer").at("counters")};
  manifest.expert_counts = json.value("expert_counts", manifest.expert_counts);
  if (const auto base = json.find("base"); base != json.end())
    manifest.base = {base->at("path"), base->at("digest"), base->at("seed")};
  if (const auto best = json.find("best"); best != json.end()) {
    manifest.best = {best->at("metric"), best->at("is_lowest"), best->at("value"), best->at("step"),
                     best->at("evaluations_without_gain")};
  }
  for (const Json& each : json.at("parameters"))
    manifest.parameters.push_back({each.at("name"), each.at("shape")});
  for (const Json& each : json.at("files")) manifest.files.push_back(ToFile(each));
  return manifest;
}

// Files are read and exported under these names, so a name must not lead out of the folder.
bool StaysInside(const StoredFile& file) {
  const fs::path name = file.name;
  return name.is_relative() && name == name.lexically_normal() && !file.name.starts_with("..") &&
         file.name.find("//") == std::string::npos;
}

}  // namespace

// The file is read rather than mapped, so that a failing disk gives an error and not SIGBUS.
absl::StatusOr<StoredFile> StoredFile::Of(const fs::path& folder, const std::string& name) {
  std::ifstream stream(folder / name, std::ios::binary);
  StoredFile file = {.name = name};
  Digest digest;
  std::string buffer(size_t{1} << 20, '\0');
  while (stream) {
    stream.read(buffer.data(), std::ssize(buffer));
    digest.AddRaw({buffer.data(), static_cast<size_t>(stream.gcount())});
    file.bytes += stream.gcount();
  }
  if (!stream.eof()) {
    return Damage((folder / name).string(),
                  Exists(folder / name) ? " cannot be read" : " is missing");
  }
  file.checksum = digest.Hex();
  return file;
}

StoredFile StoredFile::FromText(std::string_view text) { return ToFile(Json::parse(text)); }

std::string StoredFile::ToText() const { return ToJson(*this).dump(); }

absl::Status StoredFile::Check(const fs::path& folder) const {
  KEEL_ASSIGN_OR_RETURN(const StoredFile found, Of(folder, name));
  const std::string path = (folder / name).string();
  if (found.bytes != bytes) {
    return Damage(path, " has ", Counted(found.bytes, "byte"), " where ", WithCommas(bytes),
                  " were written");
  }
  if (found.checksum != checksum) return Damage(path, " is altered: its checksum differs");
  return absl::OkStatus();
}

absl::StatusOr<Manifest> Manifest::Read(const fs::path& folder) {
  const std::string path = (folder / kManifestFile).string();
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return Damage(text.status().message());
  absl::StatusOr<Json> json = ParseJsonObject(*text);
  if (!json.ok()) return Damage(path, " is cut short or altered: ", json.status().message());
  // Check the version before the checksum, which a later format may store in another way.
  if (const Json& version = (*json)[kVersionKey];
      version.is_number() && version > kCheckpointFormat) {
    return InputError(path, " gives ", kVersionKey, " ", version.dump(),
                      ", and this release of Keel reads up to ", kCheckpointFormat);
  }
  const absl::StatusOr<std::string> line = ReadFile(folder / kChecksumFile);
  if (!line.ok()) return Damage(line.status().message());
  if (*line != ChecksumLine(*text))
    return Damage(path, " is altered: its checksum differs from ", kChecksumFile);
  try {
    Manifest manifest = ToManifest(*json);
    if (std::ranges::all_of(manifest.files, StaysInside)) return manifest;
    return Damage(path, " names a file outside its folder");
  } catch (const Json::exception& error) {
    return Damage(path, " is malformed: ", error.what());
  }
}

absl::Status Manifest::Write(const fs::path& folder) const {
  Json json = {{kVersionKey, LowestFormatOf(*this)},
               {"step", step},
               {"skipped_in_a_row", skipped_in_a_row},
               {"data",
                {{"examples_drawn", examples_drawn},
                 {"batch_shift", origin.batch_shift},
                 {"first_draw", origin.first_draw}}},
               {"identity", identity},
               {"optimizer", {{"state", optimizer_state}, {"counters", optimizer_counters}}}};
  if (base) json["base"] = {{"path", base->path}, {"digest", base->digest}, {"seed", base->seed}};
  if (!expert_counts.empty()) json["expert_counts"] = expert_counts;
  if (best) {
    json["best"] = {{"metric", best->metric},
                    {"is_lowest", best->is_lowest},
                    {"value", best->value},
                    {"step", best->step},
                    {"evaluations_without_gain", best->evaluations_without_gain}};
  }
  for (const auto& [name, shape] : parameters)
    json["parameters"].push_back({{"name", name}, {"shape", shape}});
  for (const StoredFile& file : files) json["files"].push_back(ToJson(file));
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  KEEL_RETURN_IF_ERROR(WriteFile(folder / kManifestFile, text));
  return WriteFile(folder / kChecksumFile, ChecksumLine(text));
}

}  // namespace keel
