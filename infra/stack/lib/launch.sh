#!/usr/bin/env bash
# launch.sh RECORD COMMAND...: as the first process of a new PID namespace, records itself and becomes COMMAND.
set -euo pipefail
record=$1
shift

# /proc is still the outer one, so this is the id by which the stack can signal us.
read -ra stat </proc/self/stat
echo "${stat[0]} ${stat[21]} $(</proc/sys/kernel/random/boot_id)" >"$record.new"
mv "$record.new" "$record"

# The servers look themselves up in /proc, by the id that they have in here.
exec unshare --mount-proc "$@"
