package io.gpuplace.diagnose.ras;

/** How hard NCCL may be asked, which depends on who wants to know. */
public enum RasPolicy {
    /** {@code gpuplace why} on the node. */
    USER(40, 32, true),

    /** The resident agent, for the job's user. Its memory is small. */
    AGENT_FOR_USER(40, 2, true),

    /** The resident agent, of a job that stands still. Nobody has chosen to take even a small risk. */
    UNASKED(400, 2, false);

    final int meanPauseMillis;
    final int maxAnswerMebibytes;

    /** Whether NCCL 2.28 is asked while all ranks can answer. See {@link RasClient}. */
    final boolean asksFragileVersions;

    RasPolicy(int meanPauseMillis, int maxAnswerMebibytes, boolean asksFragileVersions) {
        this.meanPauseMillis = meanPauseMillis;
        this.maxAnswerMebibytes = maxAnswerMebibytes;
        this.asksFragileVersions = asksFragileVersions;
    }
}
