// The headers that are compiled once for all tests that need no libtorch.
#pragma once

#include <filesystem>

#include <absl/status/statusor.h>
#include <gmock/gmock.h>
