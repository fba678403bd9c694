# shellcheck shell=bash
# Sourced by the other scripts. Each need_* function finds a tool, or installs it, and puts it on PATH.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

readonly CARGO_LEPTOS_VERSION=0.3.11
readonly FALLBACK_RUST_VERSION=1.96.0
readonly WASM=wasm32-unknown-unknown
# Outside the checkout, so that a fresh clone reuses what another installed.
readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/capstan
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

say() { printf '==> %s\n' "$*" >&2; }
fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}
have() { command -v "$1" >/dev/null; }

# within SECONDS COMMAND...: macOS has no timeout(1).
within() {
    local deadline=$((SECONDS + $1))
    "${@:2}" &
    local pid=$!
    while kill -0 "$pid" 2>/dev/null; do
        ((SECONDS < deadline)) || kill "$pid" 2>/dev/null || true
        sleep 1
    done
    wait "$pid"
}

# install_package APT_NAME BREW_NAME
install_package() {
    if have apt-get; then
        local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
        if ((EUID != 0)); then
            have sudo || fail "$1 is missing. As root, run: apt-get install $1"
            apt=(sudo "${apt[@]}")
        fi
        say "Installing $1 with apt-get"
        "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists already here"
        "${apt[@]}" install -y --no-install-recommends "$1" >&2
    elif have brew; then
        say "Installing $2 with Homebrew"
        brew install "$2" >&2
    else
        fail "$1 is missing. Install it with your system's package manager, then run this again."
    fi
}

# need_program NAME: for a program whose package has the same name everywhere.
need_program() { have "$1" || install_package "$1" "$1"; }

has_wasm_target() { [[ -d $(rustc --print target-libdir --target "$WASM") ]]; }

need_rust() {
    have cargo || fail "Rust is missing. Install it from https://rustup.rs, then run this again."
    has_wasm_target && return
    local fallback=$CACHE/rust-$FALLBACK_RUST_VERSION
    if [[ ! -d $fallback/lib/rustlib/$WASM ]]; then
        if have rustup; then
            say "Adding Rust's WebAssembly target (giving rustup up to 90 seconds)"
            within 90 rustup target add "$WASM" && has_wasm_target && return
        fi
        have micromamba || fail "Rust has no WebAssembly target. Run: rustup target add $WASM"
        say "rustup could not add it. Installing Rust $FALLBACK_RUST_VERSION from conda-forge into $fallback"
        rm -rf "$fallback"
        micromamba create --quiet --yes --prefix "$fallback" --channel conda-forge \
            "rust=$FALLBACK_RUST_VERSION" "rust-std-$WASM=$FALLBACK_RUST_VERSION" >&2
    fi
    PATH=$fallback/bin:$PATH
}

# need_cargo_tool PROGRAM CRATE VERSION
need_cargo_tool() {
    local root=$CACHE/$1-$3
    if [[ ! -x $root/bin/$1 ]]; then
        say "Compiling $1 $3 into $root (once; about 5 minutes on 2 cores)"
        PATH=$root/bin:$PATH CARGO_PROFILE_DEV_DEBUG=false env -u CARGO_TARGET_DIR \
            cargo install --locked --ignore-rust-version --debug --root "$root" --bin "$1" "$2@$3"
    fi
    PATH=$root/bin:$PATH
}

need_node() {
    have npm || install_package npm node
    (($(node -p 'parseInt(process.versions.node)') >= 20)) ||
        fail "Node.js 20 or later is needed, and this is $(node --version). See https://nodejs.org."
}

# need_npm_packages DIRECTORY
need_npm_packages() {
    need_node
    local installed=$1/node_modules/.package-lock.json
    if [[ ! -f $installed || $1/package-lock.json -nt $installed ]]; then
        say "Installing the npm packages of $1/"
        (cd "$1" && npm ci --no-audit --no-fund >&2)
    fi
}

find_python() {
    local python
    for python in python3 /usr/bin/python3 {/opt/homebrew,/usr/local}/bin/python3; do
        # Debian packages ensurepip apart, and venv cannot work without it.
        "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        echo "$python"
        return
    done
    return 1
}

# The real clients, pytest and ruff. Each version of the requirements has an environment of its own.
need_python_packages() {
    local requirements=end2end/clients/requirements.txt python venv
    venv=$CACHE/python-$(cksum <"$requirements" | cut -d ' ' -f 1)
    if [[ ! -f $venv/installed || ! -x $venv/bin/python ]]; then
        find_python >/dev/null || install_package python3-venv python
        python=$(find_python) || fail "Python 3.11 or later is needed, with its venv module."
        say "Installing the Python packages of end2end/clients into $venv"
        "$python" -m venv --clear "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$requirements" >&2
        touch "$venv/installed"
    fi
    PATH=$venv/bin:$PATH
}

wasm_bindgen_version() { awk -F '"' '$0 == "name = \"wasm-bindgen\"" { getline; print $2 }' Cargo.lock; }

# cargo-leptos prefers tools on PATH to its own downloads, so every version comes from a lock file.
need_site_tools() {
    need_rust
    need_npm_packages style
    PATH=$PWD/style/node_modules/.bin:$PATH
    need_cargo_tool cargo-leptos cargo-leptos "$CARGO_LEPTOS_VERSION"
    need_cargo_tool wasm-bindgen wasm-bindgen-cli "$(wasm_bindgen_version)"
}

find_postgres() {
    local directory
    for directory in "${CAPSTAN_POSTGRES_BIN:-}" "$(dirname "$(command -v initdb)")" \
        "$(pg_config --bindir 2>/dev/null)" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin \
        {/opt/homebrew,/usr/local}/opt/postgresql*/bin; do
        if [[ -x $directory/initdb && -x $directory/pg_ctl && -x $directory/pg_dump ]]; then
            PATH=$PATH:$directory
            POSTGRES_BIN=$directory
            export POSTGRES_BIN
            return
        fi
    done
    return 1
}

need_postgres() {
    find_postgres && return
    install_package postgresql postgresql@18
    find_postgres || fail "Cannot find Postgres's initdb. Set CAPSTAN_POSTGRES_BIN to its directory."
}

# The fault tests give one node a wrong clock, on Linux only.
need_faketime() { [[ $(uname) != Linux ]] || need_program faketime; }

need_nginx() {
    PATH=$PATH:/usr/sbin
    need_program nginx
}

need_browser() {
    need_npm_packages end2end
    have chromium && return
    # Debian packages Chromium; elsewhere Playwright's own build is the dependable one.
    if grep -qsx 'ID=debian' /etc/os-release; then
        install_package chromium chromium
    else
        say "Making sure that Playwright has its Chromium"
        (cd end2end && npx playwright install chromium >&2)
    fi
}

# The demo keeps to its own data directory. These may be set for a real installation, or another project.
forget_other_databases() {
    [[ -z ${DATABASE_URL:-} ]] || say "Ignoring DATABASE_URL: this runs on a Postgres of its own"
    unset DATABASE_URL CAPSTAN_DATA_DIR
}
