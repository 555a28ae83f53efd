# make                          builds build/mixwell
# make demo                     fits an example
# make test                     builds and runs the tests
# make calibrate                checks the default sampler on 1,000 simulated data sets for each model
# make calibrate-checks         counts the false alarms and the misses of the model checks
# make honesty                  runs 2,000 hostile targets with exact answers; HONESTY=--help
# make sanitize                 runs the C++ tests under ASan and UBSan, and the core's under TSan
# make sanitize-readers         only those of the readers and the compiler, and ten seconds of each fuzzer
# make fuzz FUZZ_SECONDS=600    fuzzes each parser for that long
# make test-brms REAL_CMDSTAN=DIR  tests the CmdStan stand-in with R, cmdstanr and brms
# make test-bridgestan          tests the BridgeStan library with nutpie and the R client
# make test-arm                 cross-builds for 64-bit Arm, and tests that under emulation
# make lint                     checks format and style
# make install PREFIX=DIR       installs the program, the libraries and their CMake package
# make deb                      packs the same as build/mixwell_VERSION_ARCH.deb
# make wheel                    builds the portable wheel, the sdist and an archive of the program in dist/
# make test-wheel               tries them on an old Linux; test-source and test-deb try the other ways to install
# make check-macos              compiles every file for arm64 macOS
# make bench POSTERIORDB=DIR    runs every benchmark; BENCH=--help lists options
# make bench-sampling           only effective draws, beside five peers; SAMPLING=--help
# make bench-smallest           only whole runs of the smallest posteriors, beside stanli
# make bench-slow               only posteriors with thousands of latent effects; SLOW=--help
# make bench-regression         `fit` beside rstanarm, brms, Bambi and lmer; REGRESSION=--help
# make bench-classical          only gradient-free methods, beside emcee
# make bench-runs               checkpoints, output formats, and `summary` beside stansummary
# make bench-large              threads beside reduce_sum, and ten million rows; LARGE=--help
# make bench-gpu                a GPU beside the processor, NumPyro and hand-fused kernels; GPU=--help
# make bench-cluster            two ranks beside one process, and the cost of messages
# make bench-data               only reading tables, beside pandas
# make bench-standin            the CmdStan stand-in, beside the command line
# make bench-report             writing and opening reports
# make bench-python             Python beside the command line, and its functions beside emcee
#
# Each first installs any missing PACKAGES; `make PACKAGES=` installs nothing.

PACKAGES ?= g++ cmake ninja-build llvm-19-dev libzstd-dev zlib1g-dev libeigen3-dev libboost-dev \
            libfmt-dev libcli11-dev rapidjson-dev libxxhash-dev \
            libutf8proc-dev libminizip-dev libexpat1-dev libgtest-dev
TEST_PACKAGES = $(if $(PACKAGES),chromium chromium-driver librsvg2-2 zsh fish pocl-opencl-icd ocl-icd-libopencl1)
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PYTHON ?= python3
PYTHON_VERSION ?= 3.12
VENV = build/venv
BUILD = cmake --build build --parallel $(JOBS)

.PHONY: bench-runs mixwell configure demo test calibrate lint install bench bench-applied \
        bench-classical bench-sampling clean

mixwell: configure
	$(BUILD) --target mixwell

configure:
	@scripts/install-packages $(PACKAGES)
	cmake --preset release --log-level=WARNING $(CMAKE_FLAGS)

demo: mixwell
	rm -rf build/demo
	build/mixwell sample examples/eight_schools/model.stan examples/eight_schools/data.json \
	  --seed 1 --output build/demo

$(VENV)/installed: tests/requirements.txt
	@scripts/install-packages $(if $(PACKAGES),python3-venv python3-dev)
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

.PHONY: configure-python
configure-python: $(VENV)/installed
	$(MAKE) configure CMAKE_FLAGS='$(CMAKE_FLAGS) -DMIXWELL_PYTHON=ON \
	  -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python"'

test: configure-python
	@scripts/install-packages $(TEST_PACKAGES)
	$(BUILD)
	ctest --preset release --parallel $(JOBS)

calibrate: configure
	$(BUILD) --target calibration_tests
	MIXWELL_REPLICATIONS=$(or $(REPLICATIONS),1000) build/calibration_tests

.PHONY: calibrate-checks
calibrate-checks: mixwell $(VENV)/installed
	MIXWELL_PROGRAM="$(CURDIR)/build/mixwell" MIXWELL_REPLICATIONS=$(or $(REPLICATIONS),20) \
	  $(VENV)/bin/python -m pytest -qs -p no:cacheprovider tests/report -k how_often

.PHONY: honesty
honesty: mixwell
	python3 -m bench.honesty --jobs $(JOBS) $(HONESTY)

.PHONY: sanitize sanitize-readers fuzz sanitizer-packages
sanitizer-packages:
	@scripts/install-packages $(PACKAGES) $(if $(PACKAGES),clang-19 libclang-rt-19-dev)

sanitize: sanitizer-packages
	for preset in sanitizers threads; do \
	  cmake --preset $$preset --log-level=WARNING $(CMAKE_FLAGS) && \
	  cmake --build --preset $$preset --parallel $(JOBS) && \
	  ctest --preset $$preset --parallel $(JOBS) || exit; \
	done

sanitize-readers: sanitizer-packages
	cmake --preset readers --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset readers --parallel $(JOBS)
	ctest --preset readers --parallel $(JOBS)

FUZZ_SECONDS ?= 600
fuzz: sanitizer-packages
	cmake --preset sanitizers --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset sanitizers --parallel $(JOBS) --target fuzzers
	tests/fuzz/run build-sanitizers $(FUZZ_SECONDS) 0

# CONFORM may name a checker of outside answers, which takes `cases`, or `gradients POSTERIORDB`.
.PHONY: test-arm
ARM_CONFORM = "$(CONFORM)" --program build-arm/emulated --jobs $(JOBS) --timeout 1200
test-arm: mixwell $(VENV)/installed
	@scripts/install-packages $(if $(PACKAGES),g++-aarch64-linux-gnu qemu-user)
	scripts/arm-libraries build-arm/libraries
	cmake --preset arm --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build-arm --parallel $(JOBS) --target mixwell compiler_tests
	ctest --test-dir build-arm --output-on-failure --no-tests=error --tests-regex '^compiler$$'
	MIXWELL_PROGRAM=build/mixwell MIXWELL_ARM_PROGRAM=build-arm/emulated \
	  $(VENV)/bin/python -m pytest -q -p no:cacheprovider tests/arm
	$(if $(CONFORM),$(ARM_CONFORM) cases)
	$(if $(CONFORM),$(ARM_CONFORM) gradients $(CORPUS))

.PHONY: wheel test-wheel test-source test-deb check-macos bench-python
wheel:
	rm -rf dist
	scripts/build-wheel $(PYTHON_VERSION)

MOST_WHEEL_BYTES = 20000000
test-wheel: wheel
	@scripts/install-packages $(if $(PACKAGES),debootstrap librsvg2-2)
	test "$$(cat dist/*.whl | wc -c)" -le $(MOST_WHEEL_BYTES)
	tests/install/with-pip $(or $(TOOLCHAIN),build-wheel/toolchain)/tools-$(PYTHON_VERSION)/bin/python \
	  dist/*.whl -r "$(CURDIR)/tests/python/heavy.txt"
	tests/install/in-debian bullseye dist/*.whl dist/mixwell-*-*.tar.gz

test-source: wheel
	@scripts/install-packages $(PACKAGES) $(if $(PACKAGES),python3-venv python3-dev librsvg2-2)
	tests/install/with-pip $(PYTHON) dist/mixwell-*.[0-9].tar.gz
	tests/install/with-pip $(PYTHON) "git+file://$(CURDIR)"

test-deb: deb
	@scripts/install-packages $(if $(PACKAGES),debootstrap)
	. /etc/os-release && tests/install/in-debian $$VERSION_CODENAME build/mixwell_*.deb

check-macos: $(VENV)/installed
	@scripts/install-packages $(PACKAGES) $(if $(PACKAGES),clang-19)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check ziglang==0.15.2
	cmake --preset macos --log-level=WARNING $(CMAKE_FLAGS)
	$(VENV)/bin/python tools/compile_for_macos.py build-macos $(JOBS)

bench-python: configure-python
	$(BUILD) --target mixwell mixwell_python
	$(VENV)/bin/pip install --quiet --disable-pip-version-check emcee==3.1.6
	PYTHONPATH=build/python $(VENV)/bin/python -m bench.python

lint:
	.ci/lint

install: mixwell
	cmake --install build --prefix "$(PREFIX)"

.PHONY: deb
deb: CMAKE_FLAGS += -DMIXWELL_STANDALONE_BRIDGESTAN=ON
deb: mixwell
	@scripts/install-packages $(if $(PACKAGES),dpkg-dev file)
	cd build && cpack

CORPUS = "$(or $(POSTERIORDB),$(error Set POSTERIORDB to a checkout of github.com/stan-dev/posteriordb))"

bench: mixwell
	@scripts/install-packages $(if $(PACKAGES),python3-venv)
	python3 -m bench.posteriors $(CORPUS) $(BENCH)
	python3 -m bench.estimate $(CORPUS) $(filter-out --O1,$(BENCH))
	$(MAKE) bench-sampling
	$(if $(filter-out --O1,$(BENCH)),,$(MAKE) bench-applied bench-classical bench-runs bench-data bench-standin \
	  bench-report bench-python bench-cluster bench-discrete bench-large bench-slow)

bench-sampling: mixwell
	@scripts/install-packages $(if $(PACKAGES),python3-venv)
	$(BUILD) --target bench_sample bench_judge
	python3 -m bench.sampling $(CORPUS) $(filter-out --O1,$(BENCH)) $(SAMPLING)

.PHONY: bench-smallest
bench-smallest: configure-python
	$(BUILD) --target mixwell mixwell_python
	python3 -m bench.sampling.smallest $(CORPUS)

.PHONY: bench-slow
bench-slow: mixwell $(VENV)/installed
	$(BUILD) --target bench_judge
	$(VENV)/bin/python -m bench.slow $(SLOW)

.PHONY: bench-regression
bench-regression: mixwell
	python3 -m bench.regression $(REGRESSION)

.PHONY: bench-large
bench-large: mixwell
	python3 -m bench.large $(LARGE)

.PHONY: bench-gpu
bench-gpu: mixwell
	python3 -m bench.gpu $(GPU)

bench-runs: mixwell
	python3 -m bench.runs $(RUNS)

.PHONY: test-coverage
test-coverage: configure-python
	$(BUILD) --target mixwell mixwell_python
	MIXWELL_COVERAGE_FITS=300 PYTHONPATH=build/python $(VENV)/bin/python -m pytest -qs tests/prediction -k coverage

.PHONY: test-brms bench-standin
test-brms: mixwell
	$(if $(REAL_CMDSTAN),,$(error Set REAL_CMDSTAN to the folder of a working CmdStan))
	build/mixwell cmdstan build/stand-in
	Rscript tests/brms/methods.R build/stand-in
	Rscript tests/brms/predict.R build/mixwell build/stand-in
	Rscript tests/brms/readers.R build/mixwell build/stand-in
	Rscript tests/brms/constants.R "$(REAL_CMDSTAN)" src/compiler/prelude
	Rscript tests/brms/compare.R build/stand-in "$(REAL_CMDSTAN)"
	Rscript tests/brms/design_matrices.R build/mixwell
	Rscript tests/brms/regressions.R build/mixwell "$(CURDIR)/build/stand-in" build/brms-regressions
	Rscript tests/brms/cross_validation.R build/mixwell build/stand-in build/brms-fits

.PHONY: test-bridgestan
test-bridgestan: mixwell $(VENV)/installed
	$(VENV)/bin/pip install --quiet --disable-pip-version-check nutpie
	build/mixwell cmdstan build/stand-in
	BRIDGESTAN="$(CURDIR)/build/stand-in" $(VENV)/bin/python tests/brms/nutpie_schools.py
	Rscript tests/brms/bridgestan.R build/stand-in

bench-standin: mixwell $(VENV)/installed
	$(VENV)/bin/python -m bench.standin

.PHONY: bench-discrete
bench-discrete: mixwell
	@scripts/install-packages $(if $(PACKAGES),jags)
	python3 -m bench.discrete

bench-applied: mixwell
	python3 -m bench.applied build/applied
	python3 -m bench.posteriors build/applied --output build/bench/applied $(BENCH)

bench-classical: configure
	@scripts/install-packages $(if $(PACKAGES),python3-venv)
	$(BUILD) --target bench_steps bench_efficiency
	python3 -m bench.classical

.PHONY: bench-cluster
bench-cluster:
	@scripts/install-packages $(if $(PACKAGES),libopenmpi-dev openmpi-bin)
	$(MAKE) mixwell
	python3 -m bench.cluster

.PHONY: bench-data
bench-data: mixwell
	@scripts/install-packages $(if $(PACKAGES),python3-venv)
	python3 -m bench.data

.PHONY: bench-report
bench-report: mixwell $(VENV)/installed
	@scripts/install-packages $(TEST_PACKAGES)
	$(VENV)/bin/python -m bench.report

clean:
	rm -rf build build-*
