// Include this header to write a model architecture.
#pragma once

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/layers.h"
#include "framework/core/registry/registry.h"
#include "framework/training/architecture/model.h"
#include "parallel/tensor/layers.h"
