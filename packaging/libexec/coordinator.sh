# shellcheck shell=bash
# Sourced by bin/gpuplace, which sets $home and $java; "$@" holds the arguments after "coordinator".

# The service sizes its caches and its limits by the heap: 1 GiB, or 60% of a machine or container under 1.7 GiB.
coordinator_options=(
  -XX:MaxRAMPercentage=60 -XX:ErgoHeapSizeLimit=1g
  -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:+ExitOnOutOfMemoryError
  -Xlog:disable -Xlog:all=warning:stderr
  --enable-native-access=ALL-UNNAMED
)
read -r -a site_options <<<"${GPUPLACE_COORDINATOR_OPTS:-}"

# shellcheck disable=SC2154
exec "$java" "${coordinator_options[@]}" ${site_options[@]+"${site_options[@]}"} \
  -cp "$home/lib/coordinator/*" io.gpuplace.coordinator.Main "$@"
