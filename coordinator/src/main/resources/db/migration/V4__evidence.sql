-- What agents saw of jobs that may be hung. None of it is history: that is the finding job-stalled.

-- The last time that a job's user asked for a look at it.
create table inspections (
    job ${key},
    id bigint not null, -- a revision, by which replicas follow this table
    asked_at bigint not null,
    doc ${bytes} not null
);

create table evidence (
    inspection bigint not null, -- 0 if nobody asked, and the part has stood still
    job bigint not null,
    node ${text} not null,
    revision bigint not null,
    received_at bigint not null,
    still integer not null, -- 0 once the part moves again
    doc ${bytes} not null,
    primary key (inspection, job, node)
);
