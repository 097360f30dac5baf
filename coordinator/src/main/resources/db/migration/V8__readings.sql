-- Each node's latest readings, which go on top of the report in its row of nodes. They are written outside the write lock.
-- No column but the key has an index, so that PostgreSQL can update a row within its page.
create table readings (
    node ${text} primary key,
    version bigint not null, -- of the row in nodes; readings for another version are ignored
    sequence bigint not null,
    received_at bigint not null,
    doc ${bytes} not null,
    written_in bigint, -- PostgreSQL's transaction id, by which replicas find the rows that are new to them
    written_by bigint -- a random number for each replica, which need not read its own rows back
);

-- One row, which a replica raises once a second while it turns reports away.
create table overload (seconds bigint not null);
insert into overload values (0);
