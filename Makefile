# Each target first installs what it needs and cannot find. See docs/contributing.md.
.PHONY: help run dev test soak lint release dist install test-install sqlx fuzz soak-memory bench bench-history bench-pages bench-replay

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

run: ## Build, and start the console with demo data (ARGS=--open opens a browser)
	@scripts/run $(ARGS)

dev: ## The same, rebuilding whenever a file changes
	@scripts/dev $(ARGS)

test: ## Run every check and every test
	@scripts/test

soak: ## Run three nodes through crashes and cuts, once for each of SEEDS (1-100), JOBS at a time
	@scripts/soak $(or $(SEEDS),1-100) $(JOBS)

lint: ## Check formatting and lints only
	@scripts/lint

release: ## Build the optimised program, target/dist/capstan
	@scripts/release

dist: release ## Pack it, with a checksum, into target/dist
	@scripts/dist

install: release ## Install it and its shell completions under PREFIX (/usr/local for root, else ~/.local)
	@scripts/install

test-install: ## Try a first run from the tarball and from `cargo install --git`. WAYS names one of them
	@scripts/test-install $(WAYS)

sqlx: ## Regenerate .sqlx after changing a query or a migration
	@scripts/sqlx write

fuzz: ## Fuzz the parsers, for FUZZ_SECONDS each (30). TARGETS names some of them
	@scripts/fuzz $(or $(FUZZ_SECONDS),30) $(TARGETS)

soak-memory: ## Send bad input and ever-new conversations under a 512 MB cap, for SOAK_SECONDS (1200)
	@scripts/soak-memory $(SOAK_SECONDS)

bench: ## Measure a release build against its peers and goals. ROWS names some of the rows
	@scripts/bench/run $(ROWS)

bench-history: ## Check that decisions cost no more as usage piles up
	@scripts/bench/history

bench-pages: ## Time pages, exports and commands on 5 million calls, and on a tenth of them
	@scripts/bench/pages

bench-replay: ## Time replays of a million calls, and decisions made meanwhile
	@scripts/bench/replay
