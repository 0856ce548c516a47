# Each target first installs what it needs and is missing; see scripts/setup.
.PHONY: demo build test lint bench gpu-bundle

demo: build
	cargo run --locked --release --quiet -- run samples/team_sums.c

build:
	@scripts/setup build
	cargo build --locked --release

test:
	@scripts/setup test
	cargo test --locked --workspace --no-fail-fast

lint:
	@scripts/setup build
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

bench:
	@scripts/setup test
	cargo bench --locked --bench kernels

gpu-bundle:
	@scripts/setup test
	cargo bench --locked --bench gpu_bundle
