// Loads the files that the [data] section names into a Dataset.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/core/config/options.h"
#include "framework/input/data/dataset.h"
#include "framework/input/data/length.h"
#include "framework/input/data/report.h"
#include "framework/input/data/row_settings.h"

namespace keel {

class DataFormat;

struct DataSettings : RowSettings {
  static absl::StatusOr<DataSettings> Read(Options options);

  bool has_eval() const { return !eval.empty() || eval_fraction > 0; }

  std::vector<std::string> train;  // Files and globs.
  std::vector<double> weights;     // One weight for each item of `train`, or empty.
  std::vector<std::string> eval;
  double eval_fraction = 0;  // The part of `train` that is held out in place of `eval`.
  std::shared_ptr<const DataFormat> format;
  std::string tokenizer;      // A folder or a hub id. If empty, the model's tokenizer is used.
  std::string chat_template;  // A file, a folder or a hub id. If empty, the tokenizer's is used.
  std::vector<std::string> added_tokens;
  int64_t max_length = 0;
  Overflow overflow = Overflow::kTruncate;
  bool shuffle = true;

  // ReadDataSection sets the remaining fields, which Read leaves alone. If there is no cache
  // folder, the tokenised data is not kept for the next run.
  fs::path cache_folder;
  int64_t cache_gib = 100;
  // The values of all options that affect a row's tokens, including the format's options.
  std::string fingerprint;
};

struct LoadedData : LengthCounts {
  Dataset examples;
  std::vector<int64_t> source_sizes;  // The number of examples from each source, in order.
  // A hash that is equal whenever the same data is loaded with the same settings.
  std::string digest;
  DataReport report;
  std::vector<std::string> notes;  // Messages for the log.
};

// Memory-maps the examples of `sources` from the token cache. Sources that are not cached yet are
// first tokenised on all cores. A bad row is an error that names its file, line and key. A source
// with no usable row is also an error.
absl::StatusOr<LoadedData> LoadData(const std::vector<std::string>& sources,
                                    const DataSettings& settings, const RowRules& rules);

}  // namespace keel
