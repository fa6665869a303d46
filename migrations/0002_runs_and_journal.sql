-- +goose Up
create table tidemark.workers (
    id         uuid primary key,
    host       text        not null,
    pid        integer     not null,
    -- False for `tidemark run`, which works on its one run only.
    serves     boolean     not null,
    busy       jsonb       not null,
    started_at timestamptz not null default now(),
    seen_at    timestamptz not null default now()
);

create table tidemark.runs (
    id           bigint generated always as identity primary key,
    bus_id       bigint      not null references tidemark.buses on delete cascade,
    kind         text        not null check (kind in ('continuous', 'scheduled', 'once')),
    requested_at timestamptz not null default now(),
    started_at   timestamptz,
    stopping     boolean     not null default false,
    finished_at  timestamptz,
    outcome      text check (outcome in ('completed', 'stopped', 'interrupted', 'failed')),
    reason       jsonb,
    -- The bus's totals at either end of the run; their difference is what the run did.
    read_before     bigint not null,
    finished_before bigint not null,
    read_after      bigint,
    finished_after  bigint
);
create unique index runs_never_overlap on tidemark.runs (bus_id) where finished_at is null;
create index on tidemark.runs (bus_id, id);

create table tidemark.run_workers (
    run_id    bigint not null references tidemark.runs on delete cascade,
    worker_id uuid   not null references tidemark.workers on delete cascade,
    problems  jsonb  not null default '[]',
    primary key (run_id, worker_id)
);

create table tidemark.journal (
    id      bigint generated always as identity primary key,
    at      timestamptz not null default clock_timestamp(),
    level   text        not null check (level in ('info', 'warning', 'error')),
    kind    text        not null,
    bus_id  bigint references tidemark.buses on delete set null,
    author  text,
    message text        not null,
    -- The message as a format and its arguments, for translation.
    phrase  jsonb,
    details jsonb,
    repeats integer     not null default 1,
    acknowledged_at timestamptz
);
create index on tidemark.journal (at, id);
create index on tidemark.journal (bus_id, kind, at);

create table tidemark.samples (
    bus_id   bigint      not null references tidemark.buses on delete cascade,
    at       timestamptz not null,
    lag      bigint,
    time_lag interval,
    partial  boolean     not null,
    read     bigint      not null,
    finished bigint      not null,
    primary key (bus_id, at)
);
