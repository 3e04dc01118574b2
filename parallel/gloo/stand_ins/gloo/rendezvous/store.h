// A stand-in: see gloo/context.h.
#pragma once

#include <gloo/context.h>
