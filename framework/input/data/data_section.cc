#include "framework/input/data/data_section.h"

#include <nlohmann/json.hpp>

namespace keel {

absl::StatusOr<DataSettings> ReadDataSection(Config& config, const fs::path& shared_cache) {
  // The two are alternatives. If the command line gives only one, it wins over the file.
  if (const bool gives_file = config.IsOverridden("data.eval");
      gives_file != config.IsOverridden("data.eval_fraction"))
    config.Erase(gives_file ? "data.eval_fraction" : "data.eval");
  KEEL_ASSIGN_OR_RETURN(DataSettings data, DataSettings::Read(config.Section("data")));
  const std::string own = config.Section("data").Path(
      "cache_dir", "The folder that caches tokenised data; by default run.cache_dir");
  data.cache_folder = own.empty() ? shared_cache : fs::path(own);
  data.cache_gib = config.Section("data").Int(
      "cache_gib", data.cache_gib, {},
      "The size in GiB above which unused tokenised data is removed from the cache");

  // The fingerprint leaves out options that do not affect a row's tokens. It also leaves out the
  // paths of the files and the tokenizer, whose contents go into the cache key instead.
  Json options = config.ResolvedJson("data");
  for (const char* key : {"train", "eval", "eval_fraction", "tokenizer", "chat_template", "weights",
                          "shuffle", "cache_dir", "cache_gib"})
    options.erase(key);
  data.fingerprint = options.dump(-1, ' ', false, Json::error_handler_t::replace);
  return data;
}

}  // namespace keel
