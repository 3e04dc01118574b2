// The headers that are compiled once for all of the code that uses libtorch.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <span>

#include <ATen/ATen.h>
#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
