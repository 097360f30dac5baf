# shellcheck shell=bash disable=SC2154 # bin/gpuplace sets _gpuplace_home.
# gpuplace hook NAME. A task prolog that fails kills its task, and a prolog or epilog that fails drains its node, so
# whatever goes wrong here ends in status 0, in bounded time.

# _gpuplace_hook_wanted: true if this is a job with GPUs on this node, and the hooks are not off. It then has sourced place.sh.
_gpuplace_hook_wanted() {
  [[ -n ${SLURM_JOB_ID-} && -n ${SLURM_STEP_GPUS-}${SLURM_GPUS_ON_NODE-}${CUDA_VISIBLE_DEVICES-}${ROCR_VISIBLE_DEVICES-} ]] || return
  # shellcheck source=packaging/libexec/place.sh
  source "$_gpuplace_home/libexec/place.sh"
  setting GPUPLACE_HOOK
  [[ $value != off ]]
}

# Open MPI's exec agent becomes the program, whether or not that could be placed.
if [[ ${1-} == mpirun && ${2--} != -* ]]; then
  shift
  _gpuplace_directives=$(_gpuplace_hook_wanted && place $$ hook hook mpirun 2>/dev/null) || _gpuplace_directives=''
  # mpirun also looks for a program in its --path, and last in the working directory.
  if [[ -n ${OMPI_exec_path-} ]] || ! type -P -- "$1" >/dev/null; then
    set -- "$(PATH=${OMPI_exec_path:+$OMPI_exec_path:}$PATH:. type -P -- "$1" || echo "$1")" "${@:2}"
  fi
  # shellcheck source=packaging/libexec/exec.sh
  source "$_gpuplace_home/libexec/exec.sh"
fi

export PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin

task_prolog() {
  # The batch script's exports would reach every later step, so nothing is done for it.
  [[ ${SLURM_STEP_ID-} == +([0-9]) && ${#SLURM_STEP_ID} -lt 10 && ${SLURM_TASK_PID-} == +([0-9]) ]] || return
  _gpuplace_hook_wanted || return

  local verb name text
  place "$SLURM_TASK_PID" hook hook slurm-task-prolog | while read -r verb name text; do
    # Slurm takes the value as it stands, so it has no quotes.
    case $verb in
      set) echo "export $name=$text" ;;
      suggest) [[ $name != +([A-Z0-9_]) || -n ${!name+set} ]] || echo "export $name=$text" ;;
      unset) echo "unset $name" ;;
      say) echo "print gpuplace: rank $SLURM_PROCID $name $text" ;;
    esac
  done
}

# ask_slurm: sets $node to Slurm's name for this one, $gres to its generic resources, and $held to its reason or "none".
ask_slurm() {
  node=${node:-${SLURMD_NODENAME-}}
  [[ -n $node ]] || { node=$(timeout 10 scontrol show aliases) && node=${node%% *}; }
  [[ -n $node ]] || node=${HOSTNAME%%.*}
  read -r gres held < <(timeout 10 sinfo --all --noheader --Node --nodes="$node" --format='%G %E') && return
  echo "gpuplace: sinfo knows no node $node, or can't be reached. Nothing is drained or resumed." >&2
  return 1
}

# Drains the node for the reason that 'health --local' gives. The reason's prefix marks it as ours. True if the node is well.
drain_if_unwell() {
  local reason status
  reason=$(timeout --kill-after=2 25 "$_gpuplace_home/bin/gpuplace" health --local)
  status=$?
  ((status != 124 && status != 137)) || { reason='the GPU driver does not answer' && status=1; }
  if ((status == 1)) && [[ -n $reason ]] && ask_slurm &&
    [[ $held != "gpuplace: $reason" && ($held == none || $held == 'gpuplace: '*) ]]; then
    timeout 10 scontrol update NodeName="$node" State=DRAIN Reason="gpuplace: $reason"
  fi
  return "$status"
}

# Drains the node, or undoes such a drain.
health_check() {
  # Slurm runs its health check on every node, and one without GPUs has no driver.
  ask_slurm && [[ $gres == *gpu* ]] || return
  local before=$held
  # The agent may drain the node meanwhile, for a fault that came after our look.
  if drain_if_unwell && [[ $before == 'gpuplace: '* ]] && ask_slurm && [[ $held == "$before" ]]; then
    # Unlike RESUME, this leaves a node down that is also down.
    timeout 10 scontrol update NodeName="$node" State=UNDRAIN
  fi
}

# True if the site has set GPUPLACE_HOOK_DRAIN, and this job has GPUs here.
drains() {
  CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-${SLURM_JOB_GPUS-}} _gpuplace_hook_wanted || return
  setting GPUPLACE_HOOK_DRAIN
  [[ ${value,,} == @(1|true|yes|on) ]]
}

node=''
case $#:${1-} in
  1:slurm-health-check)
    health_check
    exit 0
    ;;
  1:slurm-task-prolog)
    task_prolog
    exit 0
    ;;
  1:slurm-prolog | 1:slurm-epilog)
    # The epilog may test the GPUs' memory. Status 10 is the Java half's word that the node should drain.
    [[ $1 == slurm-prolog ]] && limit=30 || limit=120
    # shellcheck disable=SC2016 # For the shell under timeout.
    timeout --kill-after=5 "$limit" "$BASH" -p -c '_gpuplace_home=$1; source "$1/libexec/java.sh"; _gpuplace_exec_java hook "$2"' \
      gpuplace "$_gpuplace_home" "$1"
    failed=$(($? == 10))
    # Slurm's own reason would be "Prolog error", and nothing would undo that. After a job, the next must not meet its fault.
    # Neither resumes: with PrologFlags=RunInJob they see only the job's own GPUs.
    if [[ $failed == 1 || $1 == slurm-epilog ]] && drains; then drain_if_unwell; fi
    exit "$failed"
    ;;
  *) _gpuplace_exec_java hook "$@" ;;
esac
