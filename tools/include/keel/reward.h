// Include this header to write a reward.
#pragma once

#include "framework/runtime/rewards/reward.h"
