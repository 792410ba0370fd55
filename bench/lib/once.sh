# shellcheck shell=bash
# For the benchmarks that run each command once: their large inputs take too long for more.

heading() { printf '\n%-58s %9s %9s %9s\n' "$1" 'wall, s' 'CPU, s' 'peak, MB'; }

# usage: once TITLE COMMAND...; the command has to succeed, and leaves its output in once.out
once() {
    local TIMEFORMAT='%3R %3U %3S'
    { time command time -f %M -o once.peak "${@:2}" >once.out 2>once.log; } 2>once.time || { cat once.{out,log} >&2 && exit 1; }
    awk -v title="$1" -v peak="$(<once.peak)" \
        '{ printf "  %-56s %9.3f %9.3f %9.0f\n", title, $1, $2 + $3, peak * 1.024 / 1000 }' once.time
}
