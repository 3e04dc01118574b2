// Counts the work that each thread gives the mirror device, in the units that decide a GPU's speed.
#pragma once

#include <cstdint>
#include <vector>

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <c10/util/ArrayRef.h>

namespace keel {

struct DeviceCost {
  DeviceCost operator-(const DeviceCost& other) const {
    return {operators - other.operators, matmuls - other.matmuls,
            attention_calls - other.attention_calls, bytes - other.bytes, uploads - other.uploads};
  }

  // ATen's operators and Keel's kernels. Views and allocations launch nothing, and do not count.
  int64_t operators = 0;
  int64_t matmuls = 0;          // Among the operators.
  int64_t attention_calls = 0;  // Among the operators.
  // Each operator reads its inputs once and writes its outputs once. Caches are ignored.
  int64_t bytes = 0;
  int64_t uploads = 0;  // Copies from the host.
};

// The calling thread's total so far.
DeviceCost& ThreadDeviceCost();

// Counts one pass over each tensor, without an operator. A broadcast element counts once.
void CountBytes(const std::vector<at::Tensor>& tensors);

// Counts one operator that reads or writes each of `tensors`. List one twice if it does both.
void CountOperator(const std::vector<at::Tensor>& tensors);

// Counts one of ATen's operators, once it has run.
void CountAtenOperator(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments,
                       c10::ArrayRef<c10::IValue> results);

}  // namespace keel
