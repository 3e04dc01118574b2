// For testing a loss.
#pragma once

#include "framework/verify/loss_checks.h"
