#!/usr/bin/env bash
# Installs the Debian database servers that the tests start for themselves, on loopback, in temporary folders.
# It starts no service, and does nothing when the packages are already there.
set -euo pipefail

installed() { [ "$(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

# The version of PostgreSQL that this Debian release ships.
postgres_version() { apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]\+\)$/\1/p'; }

version=$(ls /usr/lib/postgresql 2>/dev/null | sort -n | tail -n 1 || true)
if [ -n "$version" ] && installed "postgresql-$version-postgis-3" && installed mariadb-server-core &&
    installed mariadb-client-core; then
    exit 0
fi

sudo=$([ "$(id -u)" = 0 ] || echo sudo)
log=$(mktemp)
policy=/usr/sbin/policy-rc.d
own_policy=
trap 'status=$?; [ "$status" = 0 ] || cat "$log" >&2; rm -f "$log"; [ -z "$own_policy" ] || $sudo rm -f "$policy"' EXIT

# Debian starts a server when it is installed, unless this file forbids it.
if [ ! -e "$policy" ]; then
    own_policy=yes
    printf '#!/bin/sh\nexit 101\n' | $sudo tee "$policy" >/dev/null
    $sudo chmod +x "$policy"
fi

$sudo apt-get update >>"$log" 2>&1
version=${version:-$(postgres_version)}

# Without a default cluster, PostgreSQL has nothing to start at the next boot. mariadb-server-core has no service.
$sudo mkdir -p /etc/postgresql-common/createcluster.d
installed "postgresql-$version" ||
    echo "create_main_cluster = false" | $sudo tee /etc/postgresql-common/createcluster.d/lupa-dist.conf >/dev/null

$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    "postgresql-$version" "postgresql-$version-postgis-3" "postgresql-$version-postgis-3-scripts" \
    mariadb-server-core mariadb-client-core >>"$log" 2>&1
