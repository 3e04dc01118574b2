// For writing a loss.
#pragma once

#include "framework/training/objective/loss.h"
