// The headers that are compiled once for all tests that use libtorch.
#pragma once

#include <gmock/gmock.h>

#include "tools/cmake/precompiled.h"
