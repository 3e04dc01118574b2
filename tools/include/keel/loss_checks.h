// Include this header to test a loss.
#pragma once

#include "framework/runtime/verify/loss_checks.h"
