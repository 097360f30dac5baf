-- The network between the nodes, as an administrator gave it. There is at most one row.
create table fabric (id integer primary key, revision bigint not null, doc ${bytes} not null);
