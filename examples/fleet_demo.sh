#!/usr/bin/env bash
# A fleet on loopback: NATS, three agents and an aggregator. Prints the briefing, then ends them.
# Needs nats-server, curl, and `ambient` with the `nats` and `server` extras.
set -euo pipefail
PATH=$PATH:/usr/sbin
for program in nats-server curl ambient; do
    command -v "$program" >/dev/null || { echo "$program is not installed" >&2; exit 1; }
done

folder=$(mktemp -d)
pids=()
finish() {
    # NATS goes last, so that the agents can take their leave.
    for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
        kill "${pids[i]}" 2>/dev/null && wait "${pids[i]}" || true
    done
    rm -rf "$folder"
}
trap finish EXIT
cd "$folder"

start() {
    "${@:2}" >"$1.log" 2>&1 &
    pids+=($!)
}

await() {
    until "${@:2}" 2>/dev/null; do
        for pid in "${pids[@]}"; do
            if ((SECONDS > 45)) || ! kill -0 "$pid" 2>/dev/null; then
                echo "Gave up waiting for $1" >&2
                tail -n 20 ./*.log ./*.txt >&2
                exit 1
            fi
        done
        sleep 0.2
    done
}

three_hosts() {
    curl --silent --fail --noproxy '*' --max-time 5 --output briefing.txt --header @- \
        "$(cat store/server)/briefing.txt" <<<"Authorization: Bearer $(cat store/token)" || return
    # Hosts that are well are counted, and the others are named.
    awk '/^Hosts: / { n = $3 ~ /^ok/ ? $2 : 0; n += gsub(/gpu-[123]/, "") } END { exit n < 3 }' briefing.txt
}

unset AMBIENT_TOKEN
touch briefing.txt
start nats nats-server -js --addr 127.0.0.1 --port -1 --store_dir jetstream
await NATS grep -q 'Server is ready' nats.log
url=nats://$(sed -n 's/.*Listening for client connections on //p' nats.log)

for host in gpu-1 gpu-2 gpu-3; do
    start "$host" ambient agent --nats "$url" --host-name "$host"
done
mkdir workspace
start serve ambient serve workspace --nats "$url" --port 0 --store store
await "the server" test -s store/server
await "three hosts" three_hosts
printf '%s\n' "$(cat briefing.txt)"
