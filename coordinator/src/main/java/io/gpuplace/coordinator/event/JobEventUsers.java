package io.gpuplace.coordinator.event;

import io.gpuplace.api.Event;
import java.util.Set;

/** Whose job an event is about, which the event itself does not say. */
public interface JobEventUsers {
    /** None if the job is gone, or its user is unknown. */
    Set<String> of(Event event);
}
