-- +goose Up
-- The column schema_version has no default, so a worker of storage format 1 cannot renew its lease. One that was
-- frozen during the upgrade, or started at that moment, therefore does no work on this schema.
alter table tidemark.workers
    add schema_version   integer not null default 6,
    -- How many connections the worker's threads share. Zero if every thread can have one.
    add connection_limit integer not null default 0;
alter table tidemark.workers alter schema_version drop default;

alter table tidemark.alert_outbox
    -- A process is sending the notice, and no other may until this time.
    add sending_until timestamptz,
    -- The receiver has asked not to be called before this time.
    add not_before    timestamptz;
