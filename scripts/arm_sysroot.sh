#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of the libraries that we link into a folder. It needs no root, and
# leaves the machine's own packages and architectures as they are.
# Usage: scripts/arm_sysroot.sh FOLDER PACKAGE...
set -euo pipefail
root=$(realpath -m "$1")
shift
cmp -s "$root/packages" <<<"$*" && exit 0

echo "setup: downloading arm64 libraries into $root" >&2
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$root" "$state"/{lists,archives}/partial
touch "$state/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o Debug::NoLocking=true)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends "$@"
for package in "$state"/archives/*.deb; do
    # The cross compiler brings its own C library.
    [[ $package =~ /(libc6|libc6-dev|linux-libc-dev)_ ]] || dpkg-deb --extract "$package" "$root"
done
echo "$*" >"$root/packages"
