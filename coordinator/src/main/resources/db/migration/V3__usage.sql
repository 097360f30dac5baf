-- What each node's part of a job has used.
create table summaries (
    seq ${key},
    job bigint not null,
    node ${text} not null,
    samples bigint not null,
    gpus integer not null, -- how many it has counted the time of
    used double precision not null, -- these three are GPU-seconds
    idle double precision not null,
    unopened double precision not null,
    doc ${bytes} not null -- deflated
);
create unique index summaries_by_part on summaries (job, node);

-- The GPU-seconds of each allocation on each node, so that a sum over the history reads one narrow table.
create table gpu_time (
    allocation bigint not null,
    node ${text} not null,
    jobs integer not null, -- 1 in one row of each allocation, and else 0
    owner ${text},
    account ${text},
    started_at bigint not null,
    ended_at bigint not null,
    held double precision not null,
    used double precision not null,
    idle double precision not null,
    unopened double precision not null,
    simulated integer not null default 0,
    primary key (allocation, node)
) ${clustered};

-- The allocations that wait for their rows there. One is counted once it has stopped changing. Those that run need no row here.
create table uncounted (allocation ${key}, revision bigint not null default 0, changed_at bigint not null default 0);
