VERSION ?= $(shell sh firmware-tools/packaging/version.sh)
PREFIX  ?= /usr/local
# What is built, and the folders that it goes to.
PROGRAMS = ./cmd/...
BIN      = bin
LEAN     = $(BIN)/lean
DIST     = dist
# RACE=1 runs the tests, and the programs that they start, under the race detector.
RACE    ?=
# How long `make fuzz` spends on each target.
FUZZTIME ?= 30s
# No build names this folder, so what the linter has compiled serves the tests, and one checkout serves the next.
override GOFLAGS := $(or $(GOFLAGS),$(shell go env GOFLAGS)) -trimpath
export GOFLAGS
# More flags for Go's linker.
LINK     =
# Half the usual padding between functions saves each program some memory.
BUILD    = CGO_ENABLED=0 go build -ldflags '-s -w -funcalign=16 -X tendril/internal/version.Number=$(VERSION) $(LINK)'
TESTING  = $(if $(RACE),-race)
# Unless it is told not to, the race detector waits for a second at the end of every package. The linter vets.
GOTEST   = GORACE=atexit_sleep_ms=0 TENDRIL_BIN=$(CURDIR)/bin/test go test $(TESTING) -vet=off -count=1
TARGETS  = linux/amd64 linux/arm64 linux/arm linux/riscv64 android/arm64 darwin/arm64 darwin/amd64 windows/amd64
# gocv's thin C++ wrappers are slow to compile, so they are not optimised, and every target
# builds them in this one way: with no -race.
PEERS    = $(or $(TENDRIL_PEERS),$(HOME)/.cache/tendril-peers)
OPENCV   = CGO_ENABLED=1 CGO_CXXFLAGS=-O0 PKG_CONFIG_PATH=$(PKG_CONFIG_PATH):$(PEERS)/pkgconfig

.PHONY: build lean opencv demo test test-programs test-opencv-program test-deps test-real fuzz bench lint install dist

build:
	$(BUILD) -o $(BIN)/ $(PROGRAMS)

# An idle node's memory is mostly its own code, of which there is less with no inlining and no padding.
# OpenTelemetry, which Badger imports, is the exception: inlined, its unused tables are dropped.
lean: override LINK += -funcalign=4
lean:
	$(BUILD) -gcflags=all=-l -gcflags=go.opentelemetry.io/...= -tags lean,nethttpomithttp2,noasm -o $(LEAN)/ ./cmd/tendril-edge

opencv:
	$(OPENCV) go build -tags opencv -ldflags '-s -w -X tendril/internal/version.Number=$(VERSION)' -o bin/opencv/ ./cmd/tendril-edge

demo: build
	@bin/tendril-sim demo

test-programs:
	go build $(TESTING) -o bin/test/ ./cmd/...

test-opencv-program:
	$(OPENCV) go build -tags opencv -o bin/test/opencv/ ./cmd/tendril-edge

test: test-programs
	$(GOTEST) ./...
	$(GOTEST) -tags lean -skip EnvironmentOverrides ./sensors/camera ./internal/config

test-deps:
	@for script in .ci/deps/*.sh; do echo "$$script"; bash "$$script" || exit; done

test-real: test-programs test-opencv-program
	$(OPENCV) go test -count=1 -tags opencv ./simulations/visiontest/drivertest
	$(GOTEST) -tags real -p 3 -run '^TestReal' $$(grep -rl --include='*_test.go' '^func TestReal' . | xargs -n1 dirname | sort -u)

# Go fuzzes one target at a time. An input that fails is left in its package's testdata, where `make test` runs it.
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func | |' | { \
		failed=; while read -r package target; do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $$package || failed="$$failed $$package:$$target"; \
		done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }; }

bench: build lean
	bash simulations/bench/peers.sh
	$(MAKE) opencv
	$(OPENCV) go build -tags opencv -o bin/opencv/ ./simulations/visiontest/timefind
	bin/tendril-sim bench $(BENCH)

lint:
	golangci-lint run
	if $(OPENCV) pkg-config --exists opencv4; then \
		$(OPENCV) golangci-lint run --build-tags opencv ./sensors/vision/... ./simulations/visiontest/... ./edge; \
	else echo 'OpenCV is not installed, so the files with the tag opencv were not linted.'; fi
	bash .ci/lint-web.sh
	bash .ci/lint-python.sh
	shellcheck -x .ci/run $$(git ls-files '*.sh')

install: build
	install -d $(DESTDIR)$(PREFIX)/bin
	install $(BIN)/tendril $(BIN)/tendril-edge $(BIN)/tendril-sim $(DESTDIR)$(PREFIX)/bin

dist:
	@MAKE='$(MAKE)' bash firmware-tools/packaging/dist.sh '$(VERSION)' '$(DIST)' $(TARGETS)
