# A thin front to the CMake presets. Every target installs what it needs into .toolchain/.
TOOLCHAIN := $(or $(realpath .toolchain),$(CURDIR)/.toolchain)
export LAYBY_TOOLS := $(TOOLCHAIN)/tools
export PATH := $(LAYBY_TOOLS)/bin:$(TOOLCHAIN)/python/bin:$(PATH):$(TOOLCHAIN)/kcat/bin
export CCACHE_DIR ?= $(TOOLCHAIN)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
JOBS ?= $(shell nproc)
TARGET ?= layby
MINUTES ?= 30

SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp')
SCRIPTS = $(shell git grep --untracked -l '^\#!/usr/bin/env bash')
TEST_TOOLS = $(TOOLCHAIN)/kcat/.installed $(TOOLCHAIN)/python/.installed
TIDY = run-clang-tidy -p build -j $(JOBS) -quiet -hide-progress
CONSOLE = cmake --build --preset default --target console_packages && npm --prefix console run --silent

.PHONY: build package test simulate faults sanitize fuzz vectors demo bench plot lint format kafka kafka-stop clean

build: build/build.ninja
	@cmake --build --preset default --parallel $(JOBS) --target $(TARGET)

demo: build
	@build/bin/layby demo

package: build
	@cpack --config build/CPackConfig.cmake -B build/package

# ONLY is a regular expression over test names.
test: TARGET = all
test: build $(TEST_TOOLS)
	@scripts/kafka with ctest --preset default $(if $(ONLY),--tests-regex '$(ONLY)')

# Real processes under faults. ON is cluster, kafka, embedded or small-disk; tests/faults/main.cpp explains them.
faults: TARGET = faults
faults: build
	@build/tests/faults/faults $(or $(ON),cluster) $$(($(MINUTES) * 60)) $$(($(MINUTES) * 10)) $(SEED)

# Runs the election protocol's shared cases in FILE.
vectors: TARGET = election_vectors
vectors: build
	@build/tests/election_vectors "$$FILE"

# Runs RUNS seeds from SEED on. SEED alone replays that one, with its trace.
simulate: TARGET = simulate
simulate: build
	@build/tests/simulate '$(or $(SEED),1)' '$(or $(RUNS),$(if $(SEED),1,1000))' $(SCENARIO)

# WITH is asan, which includes UBSan, or tsan. ONLY is as for `make test`.
sanitize: $(LAYBY_TOOLS)/.installed $(TEST_TOOLS)
	@set -e; for preset in $(or $(WITH),asan tsan); do \
	  cmake --preset $$preset && cmake --build build/$$preset --parallel $(JOBS); \
	  scripts/kafka with scripts/sanitize build/$$preset $(if $(ONLY),--tests-regex '$(ONLY)'); \
	done

# Each fuzzer runs for MINUTES, and keeps its corpus and findings in build/fuzz.
fuzz: $(LAYBY_TOOLS)/.installed
	@cmake --preset fuzz && cmake --build build/fuzz --parallel $(JOBS) --target fuzz_parsers fuzz_api
	@set -e; cd build/fuzz; for name in parsers api; do \
	  mkdir -p corpus/$$name; bin/fuzz_$$name -max_total_time=$$(($(MINUTES) * 60)) -timeout=20 corpus/$$name; \
	done

# ONLY names a scenario of bench/scenarios. SCALE=0.1 RUNS=1 makes a quick trial.
bench: TARGET = bench_programs
bench: build $(TOOLCHAIN)/python/.installed
	@python3 bench/run.py $(ONLY)

# Redraws the manual's plot from the figures of the last `make bench`.
plot: $(TOOLCHAIN)/plot/.installed
	@$(TOOLCHAIN)/plot/bin/python bench/plot.py docs/benchmarks.svg

# ONLY narrows clang-tidy to the translation units whose paths match it, such as ONLY=layby_ops.
# Tests get no path analysis: it is slow on GoogleTest's macros, and running a test covers the same paths.
lint: build/build.ninja $(TOOLCHAIN)/python/.installed
	@clang-format --dry-run --Werror $(SOURCES)
	@shellcheck $(SCRIPTS)
	@ruff format --quiet --check && ruff check --quiet
	@cd bench && mypy --strict --explicit-package-bases --cache-dir ../build/mypy .
	@mypy --strict --cache-dir build/mypy examples tests/cloudevents
	@$(CONSOLE) lint
	@$(TIDY) '^(?!$(CURDIR)/(build/)?tests/)(?!$(CURDIR)/build/embedded/).*$(ONLY)'
	@$(TIDY) -checks='-clang-analyzer-*' '^$(CURDIR)/(build/)?tests/.*$(ONLY)'

format: build/build.ninja $(TOOLCHAIN)/python/.installed
	@clang-format -i $(SOURCES)
	@ruff format --quiet
	@$(CONSOLE) format

kafka:
	@scripts/kafka start build/kafka 9092

kafka-stop:
	@scripts/kafka stop build/kafka

clean:
	rm -rf build

build/build.ninja: $(LAYBY_TOOLS)/.installed
	@cmake --preset default --fresh

$(LAYBY_TOOLS)/.installed: environment.yml
	@scripts/provide $(@D) $<

$(TOOLCHAIN)/kcat/.installed: tests/kcat-environment.yml
	@scripts/provide $(@D) $<

$(TOOLCHAIN)/python/.installed: python-environment.yml
	@scripts/provide $(@D) $<

$(TOOLCHAIN)/plot/.installed: bench/plot-environment.yml
	@scripts/provide $(@D) $<
