// The safetensors format: an 8-byte length, a JSON header, and the tensors' bytes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/output/run_folder/manifest.h"

namespace keel {

// A file of float tensors, mapped into memory.
class SafetensorsFile {
 public:
  // Checks the header against the file, so that reading cannot fail.
  static absl::StatusOr<SafetensorsFile> Open(const fs::path& path);

  // Returns read-only views, which keep the mapping alive. An entry whose dtype is not
  // floating-point is an undefined tensor.
  const std::map<std::string, at::Tensor>& tensors() const { return tensors_; }

  void DropPages() const { file_.DropPages(); }

 private:
  MappedFile file_;
  std::map<std::string, at::Tensor> tensors_;
};

// Returns `view`, or a copy of it if its data is misaligned. The format lets a tensor start at any
// byte, so pass a view, or some rows of one, through this before computing with it.
at::Tensor Aligned(const at::Tensor& view);

// Writes one tensor at a time, so that they need never all be in memory.
class SafetensorsWriter {
 public:
  static absl::StatusOr<SafetensorsWriter> Create(const fs::path& path,
                                                  const std::vector<NamedShape>& entries,
                                                  at::ScalarType type);

  // Call this once for each entry that was given to Create, in the same order.
  absl::Status Append(const at::Tensor& tensor);

 private:
  SafetensorsWriter(OutputFile file, at::ScalarType type) : file_(std::move(file)), type_(type) {}

  OutputFile file_;
  at::ScalarType type_;
};

// Writes a whole file from tensors in memory, converted to `type`. The file is synced to disk
// before this returns.
absl::Status WriteSafetensors(const fs::path& path,
                              const std::map<std::string, at::Tensor>& tensors,
                              at::ScalarType type);

}  // namespace keel
