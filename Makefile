PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark neural readers

demo: .venv/installed
	$(BIN)/python examples/demo_crawl.py out/demo/crawl.warc.gz
	$(BIN)/corpusmill run web out/demo/crawl.warc.gz -o out/demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev
	$(BIN)/python benchmarks/everything.py

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@

# PyTorch and its models are large, so `make test` skips the tests that need them unless this was run.
neural: .venv/installed-dev
	$(BIN)/python -m pip install -q torch==2.13.0 -e '.[embeddings,neural,train]'

# Two trainers' own readers, for the tests of token shards. Their other dependencies are not needed, and want a GPU.
readers: neural
	$(BIN)/python -m pip install -q fasteners humanize loguru
	$(BIN)/python -m pip install -q --no-deps datatrove==0.10.1 megatron-core==0.16.1
