#include "framework/input/hub/file_tree.h"

#include <fnmatch.h>

#include <span>
#include <utility>

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/names.h"

namespace keel {
namespace {

constexpr int kCacheFormat = 1;

using Parts = std::span<const std::string>;

bool Matches(Parts glob, Parts name) {
  if (glob.empty() || name.empty()) return glob.empty() && name.empty();
  const bool any_depth = glob.front() == "**";
  if (any_depth && Matches(glob.subspan(1), name)) return true;
  if (fnmatch(glob.front().c_str(), name.front().c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0) {
    return false;
  }
  return Matches(glob.subspan(any_depth && name.size() > 1 ? 0 : 1), name.subspan(1));
}

absl::Status Malformed() { return RunError("the hub's list of files is malformed"); }

}  // namespace

absl::Status FileTree::Add(const std::string& name, Details details) {
  if (!IsPathWithinFolder(name)) {
    return RunError("the hub lists ", Quoted(name), ", which is no path within a repository");
  }
  files_[name] = std::move(details);
  return absl::OkStatus();
}

absl::Status FileTree::AddPage(std::string_view json) {
  try {
    const Json page = Json::parse(json);
    if (!page.is_array()) return Malformed();
    for (const Json& entry : page) {
      if (entry.at("type").get<std::string>() == "directory") continue;
      const auto text_at = [&](const char* pointer) {
        const Json::json_pointer place(pointer);
        return entry.contains(place) && entry.at(place).is_string()
                   ? entry.at(place).get<std::string>()
                   : "";
      };
      KEEL_RETURN_IF_ERROR(Add(text_at("/path"), {entry.at("size").get<int64_t>(), text_at("/oid"),
                                                  text_at("/lfs/oid"), text_at("/xetHash")}));
    }
  } catch (const Json::exception&) {
    return Malformed();
  }
  return absl::OkStatus();
}

absl::StatusOr<FileTree> FileTree::FromCacheText(std::string_view json) {
  KEEL_ASSIGN_OR_RETURN(const Json saved, ParseJsonObject(json));
  FileTree tree;
  try {
    if (saved.at("format_version") != kCacheFormat) return Malformed();
    for (const auto& [name, file] : saved.at("files").get_ref<const Json::object_t&>()) {
      KEEL_RETURN_IF_ERROR(
          tree.Add(name, {file.at("size").get<int64_t>(), file.value("blob_id", ""),
                          file.value("lfs_sha256", ""), file.value("xet_hash", "")}));
    }
  } catch (const Json::exception&) {
    return Malformed();
  }
  return tree;
}

std::string FileTree::CacheText() const {
  Json files = Json::object();
  for (const auto& [name, details] : files_) {
    Json& file = files[name] = {{"size", details.size}, {"blob_id", details.blob_id}};
    if (!details.lfs_sha256.empty()) {
      file.update({{"lfs_sha256", details.lfs_sha256}, {"lfs_size", details.size}});
    }
    if (!details.xet_hash.empty()) file["xet_hash"] = details.xet_hash;
  }
  return Json{{"format_version", kCacheFormat}, {"files", std::move(files)}}.dump(1);
}

std::vector<std::string> FileTree::Matching(const std::string& glob) const {
  if (Has(glob)) return {glob};
  const std::vector<std::string> glob_parts = absl::StrSplit(glob, '/');
  std::vector<std::string> matches;
  for (const auto& [name, details] : files_) {
    const std::vector<std::string> parts = absl::StrSplit(name, '/');
    if (Matches(glob_parts, parts)) matches.push_back(name);
  }
  return matches;
}

}  // namespace keel
