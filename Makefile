# Each target sets up what it needs, in .venv.
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/uv pip install --quiet --python $(BIN)/python

# The Python that .python-version names, or else the default one.
# That is looked up outside this directory, where pyenv would insist on the missing version.
PRINT_EXECUTABLE := -c "import sys; print(sys.executable)" 2>/dev/null
PYTHON ?= $(shell python$$(cat .python-version) $(PRINT_EXECUTABLE) || (cd / && python3 $(PRINT_EXECUTABLE)))
PRINT_VERSION := -c "import sys; print(sys.version_info[:2])" 2>/dev/null

# On Linux, PyPI's torch brings 5 GB of CUDA libraries, which only an NVIDIA GPU can use. PyTorch's own index has a build
# without them. A dry run first sees if that index can be reached, without retries and in a few seconds at most.
CPU_INDEX ?= https://download.pytorch.org/whl/cpu
INSTALL_CPU_TORCH = $(INSTALL) --no-deps --index-url $(CPU_INDEX) "$(shell grep -o 'torch>=[0-9.]*' pyproject.toml)"
CHECK_CPU_INDEX = UV_HTTP_RETRIES=0 PIP_RETRIES=0 timeout 8 $(INSTALL_CPU_TORCH) --dry-run >/dev/null 2>&1

# Some containers set this. Each process would then compile torch anew, which doubles the time of the tests.
unexport PYTHONDONTWRITEBYTECODE

PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

.PHONY: demo test test-unit lint

demo: $(VENV)/.demo
	$(BIN)/python app.py

test: lint examples/browser/node_modules
	@$(BIN)/python -c "import cairosvg" 2>/dev/null || \
		{ echo "The tests need cairo: apt install libcairo2, or brew install cairo"; exit 1; }
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		command -v google-chrome >/dev/null || test -n "$$CHROMIUM" || \
		{ echo "The tests need Chromium: apt install chromium, or set CHROMIUM to the browser's path"; exit 1; }
	$(PYTEST)

test-unit: $(VENV)/.test
	$(PYTEST) -m "not slow" --ignore tests/browser --ignore tests/training

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2

examples/browser/node_modules: examples/browser/package-lock.json
	@command -v npm >/dev/null || { echo "The tests need Node.js 26, from https://nodejs.org"; exit 1; }
	npm ci --prefix examples/browser --ignore-scripts --no-audit --no-fund
	@touch $@

$(VENV)/.demo $(VENV)/.test: $(VENV)/.%: $(VENV)/.torch
	@echo "Installing the libraries."
	$(INSTALL) --editable ".[$*]"
	@touch $@

# Where this installs nothing, torch comes from PyPI with the other libraries.
$(VENV)/.torch: pyproject.toml $(VENV)/.python
ifdef TORCH
	$(INSTALL) $(TORCH)
else
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi --list-gpus >/dev/null 2>&1; then \
		echo "There is no NVIDIA GPU, so torch is installed without CUDA if possible."; \
		$(CHECK_CPU_INDEX) && $(INSTALL_CPU_TORCH) || \
			echo "$(CPU_INDEX) did not provide it. PyPI's torch is used, which takes 5 GB."; \
	fi
endif
	@touch $@

# An environment that another version of Python made is emptied first.
$(VENV)/.python: .python-version
	@"$(PYTHON)" -c "import sys, ensurepip; sys.exit(sys.version_info < (3, 14))" 2>/dev/null || \
		{ echo "This needs Python 3.14 or later with venv (on Debian, python3-venv). Install it, or set PYTHON"; exit 1; }
	@if [ -f $(VENV)/pyvenv.cfg ] && [ "$$($(BIN)/python $(PRINT_VERSION))" != "$$("$(PYTHON)" $(PRINT_VERSION))" ]; then \
		echo "Replacing $(VENV), which another version of Python made."; \
		"$(PYTHON)" -m venv --clear --without-pip $(VENV); \
	fi
	"$(PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	@touch $@
