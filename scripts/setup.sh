#!/usr/bin/env bash
# Installs what one job needs and this Debian or Ubuntu machine lacks, saying so first.
# Usage: scripts/setup.sh build|python|test|arm|lint|bench
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${VENV:-.venv}
libraries=(libsleef-dev libxxhash-dev libjansson-dev libzip-dev libpcre2-dev libutf8proc-dev
    libcurl4-openssl-dev libcmocka-dev)

system_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "setup: not Debian or Ubuntu, so assuming the equivalents of: $*" >&2
        return
    fi
    local missing=() sudo=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "setup: installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs one dependency group of pyproject.toml, unless that was done since the file last changed.
python_packages() {
    local stamp=$venv/$1.installed
    cmp -s pyproject.toml "$stamp" && return
    system_packages python3-venv
    echo "setup: installing the Python packages of pyproject.toml's '$1' group into $venv" >&2
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet 'pip>=25.1' # the first to read dependency groups
    "$venv/bin/pip" install --quiet --no-compile --group "$1"
    cp pyproject.toml "$stamp"
}

case ${1:-} in
build)
    system_packages gcc libc6-dev cmake ninja-build pkg-config ca-certificates opencl-c-headers \
        libclblast-dev "${libraries[@]}"
    ;;
python)
    system_packages python3-dev
    ;;
test)
    system_packages pocl-opencl-icd
    python_packages test
    ;;
arm)
    system_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    scripts/arm_sysroot.sh "${2:?the folder for the arm64 libraries}" "${libraries[@]}"
    ;;
lint)
    system_packages git clang-format clang-tidy shellcheck
    python_packages lint
    ;;
bench)
    system_packages g++ python3-dev
    python_packages bench
    ;;
*)
    echo "usage: $0 build|python|test|arm|lint|bench" >&2
    exit 2
    ;;
esac
