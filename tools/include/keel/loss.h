// For writing a loss.
#pragma once

#include "framework/loss/loss.h"
