# A thin front for CMake. Each target makes the pinned environment that it needs; see docs/building.md.

# VARIANT=cuda makes any target use the environment for GPUs.
VARIANT := build
BUILD ?= $(if $(filter cuda,$(VARIANT)),build/cuda,build)
export TORCH_CUDA_ARCH_LIST ?= 8.0;9.0+PTX
# A compiler that reads libtorch's headers takes up to 2 GiB.
JOBS ?= $(shell awk -v cores=$$(nproc) '/MemAvailable/ { n = int($$2 / 2097152); \
	print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo)
IN_ENV := tools/env/run.sh

ifeq ($(filter install,$(MAKECMDGOALS))$(PREFIX),install)
$(error Say where, as in: make install PREFIX=~/.local)
endif

.PHONY: all cuda configure install wheel test-python bundle quickstart test test-all test-install test-cluster test-cuda \
	test-peft test-exports test-templates cuda-check lint format bench bench-memory bench-data clean
.NOTPARALLEL:

all: configure
	@$(IN_ENV) $(VARIANT) cmake --build $(BUILD) --parallel $(JOBS) --target keel_tools

cuda:
	@$(MAKE) --no-print-directory VARIANT=cuda

configure:
	@$(IN_ENV) $(VARIANT) tools/cmake/configure.sh $(BUILD) $(CMAKE_ARGS)

install: all
	@$(IN_ENV) $(VARIANT) cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

quickstart: all
	@tools/quickstart/run.sh $(BUILD)/bin

test: LEFT_OUT := --exclude-regex ^Exhaustive/
test test-all: configure
	@$(IN_ENV) $(VARIANT) cmake --build $(BUILD) --parallel $(JOBS)
	@$(IN_ENV) $(VARIANT) ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure \
		--no-tests=error --progress $(LEFT_OUT) $(CTEST_ARGS)

test-install: all
	@$(IN_ENV) $(VARIANT) tests/install/run.sh $(BUILD)

test-templates: configure
	@$(IN_ENV) $(VARIANT) cmake --build $(BUILD) --parallel $(JOBS) --target keel_host_tests
	@$(IN_ENV) templates tests/templates/run.sh $(BUILD) $(TEMPLATES)

# PYTHON names the interpreter for which to build, if it is not that of the pinned environment.
wheel: all
	@rm -rf $(BUILD)/wheel
	@KEEL_BUILD=$(abspath $(BUILD)) $(IN_ENV) python $(if $(PYTHON),$(shell command -v $(PYTHON)) -m pip wheel,pip wheel \
		--no-build-isolation -Cbuild-dir=$(abspath $(BUILD))/python) --no-deps -w $(BUILD)/wheel .

test-python: wheel
	@$(IN_ENV) python tests/python/run.sh $(BUILD)
	@$(IN_ENV) lint python tools/lint/tidy.py $(BUILD)/python --only python

test-cluster: all
	@$(IN_ENV) peer tests/cluster/two_hosts.sh $(BUILD)/bin/keel

test-peft: all
	@$(IN_ENV) peer python tests/peer/peft_loads.py $(BUILD)/bin/keel

test-exports: all
	@$(IN_ENV) peer python tests/peer/family_exports.py $(BUILD)/bin/keel

# To save time, this is not optimised.
cuda-check:
	@$(IN_ENV) cuda tools/cmake/configure.sh $(BUILD)/cuda-check -DCMAKE_BUILD_TYPE=None \
		-DKEEL_BUILD_TESTS=OFF $(CMAKE_ARGS)
	@$(IN_ENV) cuda cmake --build $(BUILD)/cuda-check --parallel $(JOBS) --target keel_command
	@$(IN_ENV) lint python tools/lint/tidy.py $(BUILD)/cuda-check --jobs $(JOBS) \
		--only framework/compute/cuda parallel/nccl

test-cuda: all cuda-check
	@$(IN_ENV) cuda tests/cuda/run.sh $(BUILD)/cuda-check $(BUILD)
	@$(IN_ENV) lint python tests/tools/gpu/run_test.py $(BUILD)/bin/keel

lint: configure
	@$(IN_ENV) lint tools/lint/run.sh $(BUILD) $(JOBS)

format:
	@$(IN_ENV) lint tools/lint/run.sh --fix

bench: all
	@$(IN_ENV) peer python tools/bench/compare.py --keel $(BUILD)/bin/keel $(BENCH_ARGS)

bench-memory: all
	python3 tools/bench/memory.py --keel $(BUILD)/bin/keel

bench-data: all
	@$(IN_ENV) peer python tools/bench/tokenizing.py --keel $(BUILD)/bin/keel $(BENCH_ARGS)

bundle:
	@$(IN_ENV) build python3 tools/gpu/bundle.py bundle/keel-deps.tar.gz

clean:
	rm -rf $(BUILD)
