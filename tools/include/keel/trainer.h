// Include this header to write a trainer.
#pragma once

#include "framework/core/base/range.h"
#include "framework/runtime/job/trainer.h"
