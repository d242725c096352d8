#!/usr/bin/env bash
# Runs the tests of a finished build, and counts those that were skipped, with their reasons.
# A C test gives its reason by printing a line that starts with "skipped: ".
# Usage: scripts/test.sh BUILD [--python]
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=$(realpath "$1")
status=0

ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure || status=1
skips=$(sed -n 's/^skipped: //p' "$build/Testing/Temporary/LastTest.log")
echo "C tests skipped: $(grep -c . <<<"$skips")"
[[ -z $skips ]] || sort <<<"$skips" | uniq -c

if [[ ${2:-} == --python && -d tests/python ]]; then
    FERRULE_BUILD=$build "${VENV:-.venv}/bin/python" -m pytest || status=1
fi
exit $status
