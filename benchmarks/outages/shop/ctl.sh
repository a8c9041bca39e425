# How the shop is run. The ports are in the environment.
supervise() {  # Restarts a program when it ends, as systemd would, and reads its variables anew.
    while :; do
        (echo $BASHPID >~/run/$1.pid; set -a; . ~/etc/$1.env; exec "${@:2}") || true
        sleep 1
    done >>~/log/$1.log 2>&1 &
}
start_api() {  # With a small disk of its own, and without root's right to read every file.
    unshare -rm sh -c 'mount -t tmpfs -o size=64m tmpfs ~/receipts; exec "$@"' - \
        setpriv --bounding-set=-all gunicorn app:app --bind 127.0.0.1:$API --threads 3 \
        --pid ~/run/api.pid --access-logfile ~/log/api-access.log --capture-output \
        --error-logfile ~/log/api.log >>~/log/api.log 2>&1 &
}
start_billing() { javac -d ~/run Billing.java; supervise billing java -cp ~/run Billing; }
pid() { cat ~/run/$1.pid; }
await() { for _ in $(seq 600); do eval "$1" >/dev/null 2>&1 && return; sleep 0.1; done; false; }
stop_api() { kill -INT $(pid api); await '! test -e ~/run/api.pid'; }
restart_api() { stop_api; start_api; }
deploy() { git commit -qam "$1"; restart_api; }
redis() { redis-cli -p $REDIS "$@"; }

install() {
    mkdir ~/etc ~/log ~/run ~/receipts
    printf '{\n  "redis_port": %s,\n  "redis_timeout": 2.5,\n  "theme": "light"\n}\n' $REDIS >~/etc/settings.json
    printf 'REDIS_PORT=%s\nSMTP_HOST=mail.invalid\nBATCH=50\n' $REDIS >~/etc/worker.env
    echo JAVA_TOOL_OPTIONS=-Xmx256m >~/etc/billing.env
    touch ~/etc/signing.key ~/etc/rates.csv
    python -c 'import sqlite3; sqlite3.connect("../shop.db").execute("CREATE TABLE products (price)")'
    echo __pycache__ >.gitignore
    git init -q; git add .
    GIT_COMMITTER_DATE="$(date -d -3days)" git commit -qm "Open the shop" --date "3 days ago"
    touch -d -3days ~/etc/*
    # A new title would wipe its environment, by which it is found and stopped.
    redis-server --set-proc-title no --bind 127.0.0.1 --port $REDIS --save "" --dir ~/run --pidfile ~/run/redis.pid >~/log/redis.log 2>&1 &
    await 'redis ping'
    start_api
    supervise worker node worker.js
    await 'test -s ~/run/api.pid && echo >/dev/tcp/127.0.0.1/$API'
}

monitor() {  # Prometheus and Alertmanager, which also posts to the webhook.
    cat >~/run/rules.yml <<END
groups: [{name: shop, rules: [
  {alert: Watchdog, expr: vector(1), labels: {severity: none}},
  {alert: ShopDown, expr: up == 0, labels: {severity: critical}, annotations: {summary: the shop cannot be scraped}},
  {alert: CheckoutErrors, expr: "increase(shop_failures_total[1m]) > 3", labels: {severity: critical},
   annotations: {summary: checkouts are failing, runbook_url: "https://wiki.invalid/checkout"}},
  {alert: MailBacklog, expr: shop_queue > 20, labels: {severity: warning}, annotations: {summary: mail is piling up}}]}]
END
    cat >~/run/prometheus.yml <<END
global: {scrape_interval: $1, evaluation_interval: $1}
rule_files: [rules.yml]
scrape_configs: [{job_name: shop, static_configs: [{targets: ["127.0.0.1:$API"]}]}]
alerting: {alertmanagers: [{static_configs: [{targets: ["127.0.0.1:$ALERTMANAGER"]}]}]}
END
    cat >~/run/alertmanager.yml <<END
route: {receiver: ambient, group_by: [alertname], group_wait: 0s, group_interval: $1}
receivers: [{name: ambient, webhook_configs: [{url: "http://127.0.0.1:$WEBHOOK/alertmanager",
  http_config: {authorization: {credentials: token-of-the-benchmark}}}]}]
END
    prometheus-alertmanager --config.file ~/run/alertmanager.yml --storage.path ~/run/alerts \
        --web.listen-address 127.0.0.1:$ALERTMANAGER --cluster.listen-address "" >~/run/alertmanager.log 2>&1 &
    prometheus --config.file ~/run/prometheus.yml --storage.tsdb.path ~/run/series --rules.alert.resend-delay $1 \
        --web.listen-address 127.0.0.1:$PROMETHEUS >~/run/prometheus.log 2>&1 &
    await 'amtool --alertmanager.url http://127.0.0.1:$ALERTMANAGER alert | grep Watchdog'
}
