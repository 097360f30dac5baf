-- A job's latest end is found without reading each of its parts.
drop index parts_by_state;
create index parts_by_state on parts (state, job, end_source, ended_at, node);
-- The few running parts that no agent watches, among those of the whole fleet.
create index parts_unwatched on parts (job, updated_at) where state = 'running' and watched = 0;
-- With parts_live, what a node has run since a time. A node's clock may be ahead of the coordinator's.
create index parts_over on parts (node, (case when ended_at > updated_at then ended_at else updated_at end))
    where state <> 'running';

-- The names of the nodes on which a GPU's ranks are stored. It has several if it was moved, or is used from containers.
create table gpu_nodes (gpu ${text} not null, node ${text} not null, primary key (gpu, node)) ${clustered};
insert into gpu_nodes select distinct g.gpu, r.node from rank_gpus g cross join ranks r where r.job = g.job and r.rank = g.rank;
create index gpu_nodes_by_node on gpu_nodes (node);

-- What a GPU has had since a time; and a node's own findings, without those of its jobs.
create index findings_by_gpu_end on findings (gpu, cleared_at);
create index findings_of_nodes on findings (reporter, raised_at) where job + 0 = 0;

-- One row: when the newest job that was deleted to bound the database's size had last changed.
create table history_start (at bigint not null);
insert into history_start values (0);
