#!/usr/bin/env bash
# Runs every static check on the given files, or on the whole tree, and reports all findings.
# clang-tidy reads the compile commands and generated headers of a finished build.
# Usage: [BUILD=build] [VENV=.venv] scripts/lint.sh [FILE or FOLDER]...
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${BUILD:-build}
bin=${VENV:-.venv}/bin
files=$(git ls-files --cached --others --exclude-standard -- "$@")
status=0

# check PATTERN COMMAND...: runs xargs COMMAND on the files whose paths match.
check() {
    local matches
    matches=$(grep -E "$1" <<<"$files") || return 0
    shift
    xargs "$@" <<<"$matches" 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d' || status=1
}

check '\.(c|h|cl|cu)$' clang-format --dry-run --Werror
check '\.(c|h)$' "$bin/python" scripts/check_includes.py
check '\.sh$|^\.ci/run$' shellcheck
check '\.py$' "$bin/ruff" format --check --quiet
check '\.py$' "$bin/ruff" check --quiet
check '^(bench|scripts)/.*\.py$' "$bin/mypy" --no-error-summary
check '^python/.*\.py$' env MYPYPATH="$build/python" "$bin/mypy" --no-error-summary
check '\.c$' -n 1 -P "$(nproc)" clang-tidy --quiet -p "$build" \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
    --extra-arg=-Qunused-arguments

((status)) || echo "lint: $(wc -l <<<"$files") files, no findings"
exit $status
