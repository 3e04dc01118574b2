// For writing a trainer.
#pragma once

#include "framework/base/range.h"
#include "framework/job/trainer.h"
