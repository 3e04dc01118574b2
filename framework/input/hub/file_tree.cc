#include "framework/input/hub/file_tree.h"

#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "framework/core/base/glob.h"
#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/input/hub/names.h"

namespace keel {
namespace {

constexpr int kCacheFormat = 1;

// The folders of a repository exist only in the paths of its files.
class RepositoryNames : public NameTree {
 public:
  void AddFile(const fs::path& file) {
    fs::path folder;
    for (const fs::path& name : file) {
      folders_[folder].insert(name);
      folder /= name;
    }
  }

  bool Contains(const fs::path& path) const override {
    const auto folder = folders_.find(path.parent_path());
    return folder != folders_.end() && folder->second.contains(path.filename());
  }
  absl::StatusOr<std::vector<fs::path>> NamesIn(const fs::path& path) const override {
    if (!folders_.contains(path)) return std::vector<fs::path>();
    return std::vector(folders_.at(path).begin(), folders_.at(path).end());
  }
  bool Descends(const fs::path& path) const override { return folders_.contains(path); }

 private:
  std::map<fs::path, std::set<fs::path>> folders_;
};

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
  RepositoryNames names;
  for (const auto& [name, details] : files_) names.AddFile(name);
  const fs::path pattern = glob;
  const auto paths = ExpandGlob(pattern.filename() == "**" ? pattern / "*" : pattern, names);
  std::vector<std::string> matches;
  for (const fs::path& path : paths.value()) {
    if (Has(path)) matches.push_back(path);
  }
  return matches;
}

}  // namespace keel
