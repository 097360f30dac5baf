package io.gpuplace.monitor;

import io.gpuplace.api.ReportReply;
import io.gpuplace.monitor.collect.Sample;

/** Hears what the resident agent learns of its jobs. No method may block. */
public interface JobListener {
    /** On the sampling thread, after each sample. */
    void sampled(Sample sample);

    /** On the sender's thread. */
    void replied(ReportReply reply);
}
