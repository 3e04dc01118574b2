// From the [data] section to a Dataset.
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
#include "framework/input/data/row_settings.h"

namespace keel {

class DataFormat;

struct DataSettings : RowSettings {
  static absl::StatusOr<DataSettings> Read(Options options);

  std::vector<std::string> train;  // Files and globs.
  std::vector<double> weights;     // One for each of `train`, or none.
  std::vector<std::string> eval;
  std::shared_ptr<const DataFormat> format;
  std::string tokenizer;  // A folder or a hub id; empty for the model's.
  int64_t max_length = 0;
  Overflow overflow = Overflow::kTruncate;
  bool shuffle = true;

  // Read leaves these two empty. Without a folder, nothing is kept for the next run.
  fs::path cache_folder;
  std::string fingerprint;  // Of every option that decides a row's tokens, the format's too.
};

struct LoadedData : LengthCounts {
  Dataset examples;
  std::vector<int64_t> source_sizes;  // How many of the examples each source gave, in order.
  std::string digest;                 // The same wherever the same data was loaded in the same way.
  std::vector<std::string> notes;     // For the log.
};

// Maps the examples of `sources` from the cache, after tokenising on all cores those that it lacks.
// A bad row is an error that names its file, line and key, and so is a source with no usable row.
absl::StatusOr<LoadedData> LoadData(const std::vector<std::string>& sources,
                                    const DataSettings& settings, const RowRules& rules);

}  // namespace keel
