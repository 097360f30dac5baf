-- Cards are replaced and moved, so an Xid keeps the node that reported it. Older rows have none.
alter table xids add column node ${text};

-- What each GPU reached in its last memory check, by which a lone one of its model is judged.
create table gpu_speeds (gpu ${text} primary key, model ${text} not null, on_device_mbps bigint not null);
create index gpu_speeds_by_model on gpu_speeds (model, on_device_mbps);
