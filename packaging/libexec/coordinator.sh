# shellcheck shell=bash disable=SC2154 # bin/gpuplace sets _gpuplace_home.
# gpuplace coordinator. "$@" holds the arguments after that word.

service=$_gpuplace_home/lib/coordinator
if [[ ! -d $service ]]; then
  echo "gpuplace: $_gpuplace_home is an agent-only installation: it has no coordinator." \
    "Run that from the full tarball (gpuplace-VERSION-linux-*.tar.gz), the .deb or the coordinator's image." >&2
  exit 4
fi

# The service sizes its caches and its limits by the heap: 1 GiB, or 60% of a machine or container under 1.7 GiB.
coordinator_options=(
  -XX:MaxRAMPercentage=60 -XX:ErgoHeapSizeLimit=1g
  -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:+ExitOnOutOfMemoryError
  # What outlives one collection is a node's state, and will outlive many: copying it again and again would be wasted.
  -XX:MaxTenuringThreshold=1 -XX:+UseCompactObjectHeaders
  # Less inlining has the hot code compiled sooner, which counts when a whole cluster reports to a new process.
  -XX:FreqInlineSize=80 -XX:InlineSmallCode=1000 -XX:MaxInlineLevel=9
  -Xlog:disable -Xlog:all=warning:stderr
  --enable-native-access=ALL-UNNAMED "-Dorg.sqlite.lib.path=$service"
)
read -r -a site_options <<<"${GPUPLACE_COORDINATOR_OPTS:-}"

exec "$service/runtime/bin/java" "${coordinator_options[@]}" ${site_options[@]+"${site_options[@]}"} \
  -cp "$service/*" io.gpuplace.coordinator.Main "$@"
