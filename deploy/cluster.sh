#!/usr/bin/env bash
# Run an audit's UI with Redis, PostgreSQL and two Celery workers, all on loopback. Ctrl-C stops everything.
#
#     deploy/cluster.sh AUDIT_FILE STATE_FOLDER
#
# It needs Debian's redis-server and postgresql, and Tertium with its `cluster` extra on the PATH.
# Set `workers = 2` in the audit file. The services have no passwords: anyone on this machine can reach them.
set -euo pipefail
[ $# -eq 2 ] || { echo "Usage: $0 AUDIT_FILE STATE_FOLDER" >&2; exit 2; }
: "${UI_PORT:=3000}" "${REDIS_PORT:=56379}" "${POSTGRES_PORT:=55432}"

postgres_bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin 2>/dev/null | sort -V | tail -n 1) || true
if [ -z "$postgres_bin" ] || ! command -v redis-server >/dev/null; then
    echo "Redis or PostgreSQL is missing. Install them: apt-get install redis-server postgresql" >&2
    exit 2
fi

mkdir -p "$2/dagster" "$2/postgres"
state=$(realpath "$2")
[ -f "$state/dagster/dagster.yaml" ] || cp "$(dirname "$0")/dagster.yaml" "$state/dagster/"
# For another shell to source before `tertium backfill`.
printf 'export %s=%q\n' TERTIUM_AUDIT "$(realpath "$1")" DAGSTER_HOME "$state/dagster" \
    TERTIUM_DAGSTER_HOME "$state/dagster" TERTIUM_REDIS_URL "redis://127.0.0.1:$REDIS_PORT/0" \
    TERTIUM_POSTGRES_URL "postgresql+psycopg2://tertium@127.0.0.1:$POSTGRES_PORT/postgres" >"$state/variables"
source "$state/variables"
cd "$state"

as_owner=()
if [ "$(id -u)" -eq 0 ]; then  # PostgreSQL refuses to run as root
    chown postgres postgres
    as_owner=(runuser -u postgres --)
fi
postgres() { "${as_owner[@]}" "$postgres_bin/$1" -D "$state/postgres" "${@:2}"; }

started=()
stop() {
    trap - EXIT
    for ((i = ${#started[@]} - 1; i >= 0; i--)); do
        kill "${started[i]}" 2>/dev/null && wait "${started[i]}" || true
    done
    postgres pg_ctl stop --mode=fast >/dev/null 2>&1 || true
}
trap stop EXIT
trap 'exit 130' INT TERM

[ -f postgres/PG_VERSION ] || postgres initdb --username=tertium --auth=trust --encoding=UTF8 >/dev/null
postgres pg_ctl start --wait --log="$state/postgres/log" \
    --options="-p $POSTGRES_PORT -c listen_addresses=127.0.0.1 -c unix_socket_directories=" >/dev/null
redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save "" >redis.log &
started+=($!)

# One run in each new process, so that a run reads today's audit file and gives its memory back.
for worker in 1 2; do
    celery --app dagster_celery.app --broker "$TERTIUM_REDIS_URL" --result-backend "$TERTIUM_REDIS_URL" worker \
        --hostname "worker-$worker@%h" --concurrency 1 --prefetch-multiplier 1 --disable-prefetch \
        --max-tasks-per-child 1 >"worker-$worker.log" 2>&1 &
    started+=($!)
    echo $! >"worker-$worker.pid"
done

tertium ui "$TERTIUM_AUDIT" --port "$UI_PORT" &
started+=($!)
wait $!
