-- What may be used only once, at whichever replica. Both tables hold hashes, so a copy of them signs nobody in.

create table used_credentials (hash ${text} primary key, expires_at bigint not null) ${clustered};
create index used_credentials_by_expiry on used_credentials (expires_at);

create table sign_in_codes (hash ${text} primary key, owner ${text}, expires_at bigint not null) ${clustered};
create index sign_in_codes_by_expiry on sign_in_codes (expires_at);
