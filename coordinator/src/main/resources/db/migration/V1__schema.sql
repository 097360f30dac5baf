-- One schema for SQLite and PostgreSQL; Database.java fills in the types that differ.
-- Times are milliseconds since 1970, flags are 0 or 1, and documents are JSON in UTF-8.

-- One row. Every write locks it, and takes its keys and event ids from it.
create table revision (value bigint not null);
insert into revision values (0);

-- Written to find out whether a database that failed has room again.
create table probe (padding ${bytes} not null);

create table events (
    id ${key},
    kind ${text} not null,
    subject ${text} not null,
    change ${text} not null,
    at bigint not null
);

create table jobs (
    pk ${key},
    id ${text} not null,
    attempt integer not null,
    launch ${text} not null, -- empty if the senders gave none
    launcher ${text},
    owner ${text},
    size integer not null,
    simulated integer not null,
    state ${text} not null,
    started_at bigint not null,
    ended_at bigint,
    nodes integer not null,
    widest integer not null, -- bytes in its largest rank, which bounds how many are read at once
    revision bigint not null,
    updated_at bigint not null,
    checks ${bytes}
);
create unique index jobs_by_attempt on jobs (id, attempt);
create unique index jobs_by_launch on jobs (id, launch);
create index jobs_by_state on jobs (state, pk);
create index jobs_by_owner on jobs (owner, pk);
create index jobs_by_age on jobs (updated_at);

create table parts (
    job bigint not null,
    node ${text} not null,
    state ${text} not null,
    ranks integer not null,
    watched integer not null,
    sealed integer not null,
    ended_at bigint,
    updated_at bigint not null,
    primary key (job, node)
) ${clustered};
create index parts_by_node on parts (node, job);
create index parts_by_state on parts (state, job);
create index parts_live on parts (node, state) where state in ('running', 'lost');

create table ranks (
    job bigint not null,
    rank integer not null,
    node ${text} not null,
    reported integer not null, -- whether a resident agent has vouched for the node
    doc ${bytes} not null,
    primary key (job, rank)
) ${clustered};

create table rank_gpus (
    job bigint not null,
    rank integer not null,
    gpu ${text} not null,
    primary key (job, rank, gpu)
) ${clustered};
create index rank_gpus_by_gpu on rank_gpus (gpu, job, rank);

create table findings (
    seq ${key},
    job bigint not null, -- 0 for those of a node or a GPU
    subject ${text} not null,
    reporter ${text} not null, -- the node whose agent sent it, or empty
    gpu ${text},
    raised_at bigint not null,
    cleared_at bigint,
    doc ${bytes} not null
);
create unique index findings_by_subject on findings (job, subject);
create index findings_by_job on findings (job, seq);
create index findings_by_gpu on findings (gpu, raised_at);
create index findings_by_reporter on findings (reporter, cleared_at);
create index findings_by_age on findings (cleared_at) where job = 0;

create table xids (
    gpu ${text} not null,
    at bigint not null,
    code integer not null,
    hardware integer not null,
    primary key (gpu, at, code)
) ${clustered};
create index xids_by_age on xids (at);

-- Replicas follow this table and gpu_marks by revision, so a removed node leaves a row without a report.
create table nodes (
    name ${text} primary key,
    revision bigint not null, -- of the last write
    version bigint not null, -- of the last write that was more than readings
    sequence bigint not null,
    received_at bigint not null,
    facts ${bytes},
    report ${bytes} -- deflated
);
create index nodes_by_revision on nodes (revision);

create table topologies (node ${text} primary key, doc ${bytes} not null);

create table gpu_marks (gpu ${text} primary key, revision bigint not null, doc ${bytes} not null);
create index gpu_marks_by_revision on gpu_marks (revision);
