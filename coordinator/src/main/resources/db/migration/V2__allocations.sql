-- Groups jobs into allocations, and records how they ended. No row is rewritten here, since that would be slow with a
-- long history: the coordinator gives the older jobs their allocations while it serves.

create table allocations (
    pk ${key}, -- as a rule, its first step's
    id ${text} not null,
    display_id ${text},
    scheduler ${text},
    instance ${text},
    restarts integer,
    name ${text},
    account ${text},
    owner ${text},
    attempt integer not null,
    secondary integer not null, -- see jobs
    simulated integer not null,
    extern bigint not null, -- the job that stands for the allocation itself, or 0
    state ${text} not null,
    started_at bigint not null,
    ended_at bigint, -- until it has finished, the latest end of a step so far
    end_estimated integer not null,
    outcome ${text},
    exit_status integer,
    signal integer,
    earlier_step bigint -- the oldest step that joined it later, and has a lower key
);
create index allocations_by_id on allocations (id, pk);
create index allocations_by_display_id on allocations (display_id) where display_id is not null;
create index allocations_by_state on allocations (state, pk);
create index allocations_by_owner on allocations (owner, pk);
create index allocations_by_last_sign on allocations (coalesce(ended_at, started_at), pk); -- for the list since a time
create index allocations_by_earlier_step on allocations (state, earlier_step) where earlier_step is not null;

alter table jobs add column allocation bigint not null default 0; -- 0 until it has one
alter table jobs add column allocation_ref ${bytes}; -- what its senders said of that
alter table jobs add column secondary integer not null default 0; -- it began while another's job had its id
alter table jobs add column launcher_only integer not null default 0;
alter table jobs add column size_unknown integer not null default 0;
alter table jobs add column ranks_succeeded integer not null default 0;
alter table jobs add column end_estimated integer not null default 1;
alter table jobs add column outcome ${text};
alter table jobs add column exit_status integer;
alter table jobs add column signal integer;
create index jobs_by_allocation on jobs (allocation, state, pk);

-- Several launches may now have one key.
drop index jobs_by_launch;
create index jobs_by_launch on jobs (id, launch, started_at);

alter table parts add column started_at bigint;
alter table parts add column end_source ${text} not null default 'ESTIMATED'; -- or ASSUMED, or SEEN

alter table ranks add column ended_at bigint not null default -1; -- until it has an end of its own

-- A MIG slice has its card's faults, also once the slice is gone.
create table gpu_parents (gpu ${text} primary key, parent ${text} not null) ${clustered};
create index gpu_parents_by_parent on gpu_parents (parent);

create index findings_by_end on findings (job, cleared_at);
