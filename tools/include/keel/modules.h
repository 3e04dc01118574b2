// For writing any other kind of module.
#pragma once

#include "framework/data/format.h"
#include "framework/distributed/backend.h"
#include "framework/distributed/parallel_state.h"
#include "framework/engine/parameter_store.h"
#include "framework/engine/schedule.h"
#include "framework/logging/logger.h"
#include "framework/model/attention.h"
#include "framework/model/tensor_parallel.h"
#include "framework/optimizer/learning_rate.h"
#include "framework/optimizer/optimizer.h"
#include "framework/registry/registry.h"
