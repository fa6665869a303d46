-- +goose Up
-- A selection is the inbox messages that a person was asked to confirm an action on.
create table tidemark.selections (
    id      uuid primary key default gen_random_uuid(),
    made_at timestamptz not null default now()
);

create table tidemark.selected (
    selection_id uuid           not null references tidemark.selections on delete cascade,
    partition_id bigint         not null,
    batch        bigint         not null,
    indexes      int4multirange not null,
    primary key (selection_id, partition_id, batch)
);

-- A pause keeps workers off a bus while a reset waits for its run to end. It runs out unless its holder renews it.
alter table tidemark.buses
    add paused_by     uuid,
    add paused_until  timestamptz,
    -- The kind of the scheduled or single run that the pause cut short, which is opened again afterwards, and its worker.
    add resume_run    text check (resume_run in ('scheduled', 'once')),
    add resume_worker uuid;
