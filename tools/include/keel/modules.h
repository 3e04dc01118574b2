// Include this header to write a module other than a loss, an architecture or a trainer, such as an
// optimizer or a logger.
#pragma once

#include "framework/compute/collectives/backend.h"
#include "framework/compute/collectives/parallel_state.h"
#include "framework/core/registry/registry.h"
#include "framework/input/data/format.h"
#include "framework/output/loggers/logger.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/tensor_parallel.h"
#include "framework/training/engine/parameter_store.h"
#include "framework/training/engine/schedule.h"
#include "framework/training/optimizer/learning_rate.h"
#include "framework/training/optimizer/optimizer.h"
