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

  // Read-only views, which keep the mapping alive. Tensors of other than a float type are
  // undefined.
  const std::map<std::string, at::Tensor>& tensors() const { return tensors_; }

  void DropPages() const { file_.DropPages(); }

 private:
  MappedFile file_;
  std::map<std::string, at::Tensor> tensors_;
};

// The format lets a tensor start at any byte. Pass a view, or some rows of one, through this before
// computing with it; it copies only if it must.
at::Tensor Aligned(const at::Tensor& view);

// Writes one tensor at a time, so that they need never all be in memory.
class SafetensorsWriter {
 public:
  static absl::StatusOr<SafetensorsWriter> Create(const fs::path& path,
                                                  const std::vector<NamedShape>& entries,
                                                  at::ScalarType type);

  // Once for each entry, in order.
  absl::Status Append(const at::Tensor& tensor);

 private:
  SafetensorsWriter(OutputFile file, at::ScalarType type) : file_(std::move(file)), type_(type) {}

  OutputFile file_;
  at::ScalarType type_;
};

// A whole file of tensors that are in memory. It is on the disk when this returns.
absl::Status WriteSafetensors(const fs::path& path,
                              const std::map<std::string, at::Tensor>& tensors,
                              at::ScalarType type);

}  // namespace keel
