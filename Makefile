# The front door. CMake and Ninja do the building; scripts/setup.sh installs what is missing.
BUILD ?= build
PREFIX ?= /usr/local
PROMPT ?= Explain in two sentences why the sky is blue.
export VENV ?= .venv

.PHONY: all demo python test sanitize test-arm lint bench install clean

all:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD) $(if $(TARGET),--target $(TARGET))

# With no --model, ferrule uses SmolLM2-135M-Instruct, or GPT-2 if that cannot be had.
demo: TARGET = ferrule_cli
demo: all
	@$(BUILD)/ferrule generate --prompt "$(PROMPT)"

# The Python package, importable from $(BUILD)/python.
python: all
	@scripts/setup.sh python
	@grep -q FERRULE_PYTHON:BOOL=ON $(BUILD)/CMakeCache.txt || cmake -B $(BUILD) -DFERRULE_PYTHON=ON
	@cmake --build $(BUILD)

test: python
	@scripts/setup.sh test
	@scripts/test.sh $(BUILD) --python

# ASan guesses where a library that is loaded late, such as PoCL, keeps its thread-local data. With
# recent glibc it can guess wrong, and the leak check then crashes.
sanitize: export ASAN_OPTIONS = intercept_tls_get_addr=0
sanitize:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)-sanitize \
	    CMAKE_FLAGS="-DFERRULE_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELEASE=-O1"
	@LSAN_OPTIONS=suppressions=$(CURDIR)/scripts/known_leaks.txt scripts/test.sh $(BUILD)-sanitize

test-arm:
	@scripts/setup.sh arm $(BUILD)-arm/sysroot
	@$(MAKE) --no-print-directory BUILD=$(BUILD)-arm CMAKE_FLAGS="--toolchain cmake/aarch64.cmake"
	@scripts/test.sh $(BUILD)-arm

lint: python
	@scripts/setup.sh lint
	@BUILD=$(BUILD) scripts/lint.sh

bench: all
	@scripts/setup.sh bench
	@$(VENV)/bin/python -m bench --build $(BUILD) $(ARGS)

install: all
	@cmake --install $(BUILD) --prefix "$(abspath $(PREFIX))"

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-arm
