// Include this header to write a loss.
#pragma once

#include "framework/training/objective/loss.h"
