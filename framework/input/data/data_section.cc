#include "framework/input/data/data_section.h"

#include <nlohmann/json.hpp>

namespace keel {

absl::StatusOr<DataSettings> ReadDataSection(Config& config, const fs::path& shared_cache) {
  KEEL_ASSIGN_OR_RETURN(DataSettings data, DataSettings::Read(config.Section("data")));
  const std::string own =
      config.Section("data").Path("cache_dir", "For tokenised data; by default run.cache_dir");
  data.cache_folder = own.empty() ? shared_cache : fs::path(own);

  // The files and the tokenizer count by their contents.
  Json options = config.ResolvedJson("data");
  for (const char* key : {"train", "eval", "tokenizer", "weights", "shuffle", "cache_dir"})
    options.erase(key);
  data.fingerprint = options.dump(-1, ' ', false, Json::error_handler_t::replace);
  return data;
}

}  // namespace keel
