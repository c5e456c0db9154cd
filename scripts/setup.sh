# Sourced by scripts/demo and scripts/check: what they need, and how to get it. Leaves the shell in the project's root.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

# Programs that were unpacked for a user without root.
UNPACKED=$PWD/.cache/unpacked
PATH=$PATH:$UNPACKED/bin

# Each entry is DEBIAN-PACKAGE:PROOF, where the proof is a command or a file that shows it is there.
GUEST_PACKAGES=(qemu-system-x86:qemu-system-x86_64 qemu-utils:qemu-img cpio:cpio xz-utils:xz)
TEST_PACKAGES=(
  "${GUEST_PACKAGES[@]}"
  iproute2:ip
  ovmf:/usr/share/OVMF
  chromium:chromium
  git:git
  gpg:gpg
  gpg-agent:gpg-agent
  gpgconf:gpgconf
  openssh-client:ssh
  openssh-server:/usr/sbin/sshd
  openssl:openssl
  postgresql:pg_ctlcluster
  bsdutils:script
  zsh:zsh
  fish:fish
  systemd:systemd-analyze
)

STILL_MISSING=()

# Notes what could not be had, says so, and fails.
lacking() {
  STILL_MISSING+=("$1")
  echo "Not installed: $1" >&2
  return 1
}

# Runs a command as root, with sudo only if the user agrees.
as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
    return
  fi
  local answer=
  if [ -t 0 ] && command -v sudo >/dev/null; then
    read -r -p "Use sudo to install them? [y/N] " answer
  fi
  [[ $answer == [yY]* ]] && sudo "$@"
}

# Prints those of the given entries that are missing.
missing_among() {
  local entry proof
  for entry in "$@"; do
    proof=${entry#*:}
    [[ $proof == /* && -e $proof ]] || command -v "$proof" >/dev/null || echo "$entry"
  done
}

# Installs those of the given entries that are missing. Fails, saying what to install, if it cannot.
install_packages() {
  local missing
  mapfile -t missing < <(missing_among "$@")
  [ ${#missing[@]} = 0 ] && return
  missing=("${missing[@]%%:*}")
  echo "Missing system packages: ${missing[*]}"
  # One unreachable repository fails the update, yet the others may have all that is needed.
  if command -v apt-get >/dev/null && as_root env DEBIAN_FRONTEND=noninteractive \
    sh -c 'apt-get update -qq; apt-get install -y -qq --no-install-recommends "$@"' sh "${missing[@]}"; then
    return
  fi
  lacking "system packages (on Debian or Ubuntu: sudo apt-get install ${missing[*]})"
}

# QEMU and the tools that build a guest run from any folder, so they need no root.
get_guest_packages() {
  local missing
  mapfile -t missing < <(missing_among "${GUEST_PACKAGES[@]}")
  if [ ${#missing[@]} != 0 ] && [ "$(id -u)" != 0 ] && command -v apt-get >/dev/null; then
    echo "Unpacking into .cache/unpacked, without root: ${missing[*]%%:*}"
    node scripts/unpack-programs.js "$UNPACKED" "${missing[@]}" && return
  fi
  install_packages "${GUEST_PACKAGES[@]}"
}

# Usage: install_from_conda_forge FOLDER PROOF PACKAGE...
# Installs the packages in .cache/FOLDER, where the tests look, unless the proof succeeds without them.
install_from_conda_forge() {
  local prefix=$PWD/.cache/$1 proof=$2
  shift 2
  PATH=$prefix/bin:$PATH "$proof" && return
  if command -v micromamba >/dev/null; then
    echo "Installing from conda-forge: $*"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" && return
  fi
  lacking "conda-forge's $* (put the programs on the PATH, or install micromamba, which then fetches them)"
}

has_terraform() {
  command -v terraform >/dev/null && command -v tofu >/dev/null
}

has_gitea() {
  command -v gitea >/dev/null
}

# Further than one release from the version that drover names, `kubectl version` warns.
has_kubectl() {
  [[ $(kubectl version --client 2>/dev/null) =~ Client\ Version:\ v1\.3[3-5]\. ]]
}

has_sops() {
  command -v sops >/dev/null && command -v age-keygen >/dev/null
}

# Usage: node_is_at_least MAJOR MINOR
node_is_at_least() {
  local check='const [major, minor] = process.versions.node.split("."); process.exit(major * 1000 + +minor < process.argv[1] ? 1 : 0)'
  node -e "$check" $(($1 * 1000 + $2)) 2>/dev/null
}

has_node_for_cdktn() {
  node_is_at_least 22 19
}

require_node() {
  node_is_at_least 20 19 && return
  echo "drover needs Node.js 20.19 or later: https://nodejs.org" >&2
  return 1
}

dependencies_are_current() {
  # npm ci would empty a linked folder, which other checkouts share.
  [ -L node_modules ] && return
  [ node_modules/.package-lock.json -nt package-lock.json ] &&
    node -e 'require("esbuild"); new (require("better-sqlite3"))(":memory:")' 2>/dev/null
}

install_npm_packages() {
  npm ci --include=dev --no-audit --no-fund
}

build_drover() {
  if dependencies_are_current; then
    npm run --silent build
    return
  fi
  echo "Installing npm packages, and building. Where SQLite has to be compiled, this takes a minute or two."
  install_npm_packages && return
  # Where an addon can be downloaded, these are not needed.
  local compiler=(python3:python3 make:make g++:g++)
  [ -n "$(missing_among "${compiler[@]}")" ] && install_packages "${compiler[@]}" && build_drover
}
