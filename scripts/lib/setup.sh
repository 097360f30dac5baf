# shellcheck shell=bash
# Finds or installs what the other scripts need. Sourced, with the repository as the working directory.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpuplace

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

refresh_package_lists() {
  command -v apt-get >/dev/null || die "only Debian and Ubuntu are set up automatically. Install $* and try again."
  [[ -n ${package_lists_fresh-} ]] || as_root apt-get update -qq
  package_lists_fresh=1
}

# need_packages PACKAGE...: installs the Debian packages that are missing.
need_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu: assuming that these are installed: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  refresh_package_lists "${missing[@]}"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME SPEC...: installs conda-forge's packages in $cache/NAME, for what Debian lacks.
need_conda() {
  local prefix=$cache/$1 installer
  shift
  [[ $(cat "$prefix/.complete" 2>/dev/null) != "$*" ]] || return 0
  installer=$(type -P micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}" | head -n 1) || true
  [[ -n $installer ]] || die "this system's packages lack $*. conda-forge has that, but installing from there takes \
micromamba, mamba or conda, and none is on PATH ($PATH). Install one: https://conda-forge.org/download/"
  say "Installing $* from conda-forge in $prefix"
  rm -rf "$prefix"
  "$installer" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null
  echo "$*" >"$prefix/.complete"
}

# need_listed FOLDER: installs the Debian packages in its *.txt files, and each NAME.conda's in $cache/NAME.
need_listed() {
  local list items
  mapfile -t items < <(grep -hv -e '^#' -e '^$' "$1"/*.txt | sort -u)
  need_packages "${items[@]}"
  for list in "$1"/*.conda; do
    [[ -e $list ]] || continue
    mapfile -t items < <(grep -v -e '^#' -e '^$' "$list")
    need_conda "$(basename "$list" .conda)" "${items[@]}"
  done
}

find_jdk() {
  local home
  for home in "${JAVA_HOME-}" "$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")" \
    /usr/lib/jvm/* "$cache/jdk/lib/jvm"; do
    if [[ -x $home/bin/javac ]] && grep -qs '^JAVA_VERSION="25[."]' "$home/release"; then
      export JAVA_HOME=$home
      return 0
    fi
  done
  return 1
}

# Sets JAVA_HOME to a JDK 25, whichever java is the default.
need_jdk() {
  if ! find_jdk; then
    if command -v apt-get >/dev/null && refresh_package_lists &&
      [[ $(apt-cache policy openjdk-25-jdk-headless) == *Candidate:\ [0-9]* ]]; then
      need_packages openjdk-25-jdk-headless
    else
      need_conda jdk openjdk=25
    fi
    find_jdk || die "found no JDK 25. Install one and set JAVA_HOME."
  fi
  command -v mvn >/dev/null || need_packages maven
  # conda-forge's JDK has a trust store of its own, which lacks a site's certificates.
  if [[ $JAVA_HOME == "$cache"/* && -r /etc/ssl/certs/java/cacerts ]]; then
    export MAVEN_OPTS="${MAVEN_OPTS-} -Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts"
  fi
}

maven() { mvn --batch-mode --no-transfer-progress "$@"; }

# Lets Open MPI 4 and 5 start more ranks than there are cores, and run as root in a container.
relax_open_mpi() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
