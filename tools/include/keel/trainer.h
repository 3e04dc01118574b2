// For writing a trainer.
#pragma once

#include "framework/core/base/range.h"
#include "framework/runtime/job/trainer.h"
