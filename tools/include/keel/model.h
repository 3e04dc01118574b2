// For writing an architecture.
#pragma once

#include <ATen/ATen.h>

#include "framework/kernels/autograd.h"
#include "framework/kernels/layers.h"
#include "framework/model/model.h"
#include "framework/registry/registry.h"
#include "parallel/tensor/layers.h"
