# shellcheck shell=bash
# Sourced by the benchmarks: release servers on loopback, each with a private Postgres.

if [[ -z ${CAPSTAN_BIN:-} ]]; then
    scripts/release
    CAPSTAN_BIN=$CARGO_TARGET_DIR/dist/capstan
fi
servers=()

# start_server DIRECTORY: the functions below then act on this server.
start_server() {
    export CAPSTAN_DATA_DIR=$1 CAPSTAN_DEMO=false CAPSTAN_LOG=error CAPSTAN_URL
    mkdir -p "$1"
    : >"$1/output"
    "$CAPSTAN_BIN" serve --listen 127.0.0.1:0 >"$1/output" &
    servers+=("$!")
    until CAPSTAN_URL=$(grep -o -m1 'http://.*' "$1/output"); do
        kill -0 "$!" || fail "The server did not start"
        sleep 0.2
    done
}

stop_servers() {
    for server in ${servers[@]+"${servers[@]}"}; do
        kill "$server" || true
        wait "$server" || true
    done
}

add_admin() {
    "$CAPSTAN_BIN" people add --email admin@example.com --role admin >/dev/null
    CAPSTAN_TOKEN=$("$CAPSTAN_BIN" token create --email admin@example.com)
    export CAPSTAN_TOKEN
}

sql() {
    psql --no-psqlrc -At --set ON_ERROR_STOP=1 -h "$CAPSTAN_DATA_DIR/postgres/data" -p 5432 -U capstan postgres "$@"
}
