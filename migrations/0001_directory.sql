-- +goose Up
create table tidemark.settings (
    only_row           boolean primary key default true check (only_row),
    -- Raised by every edit of the directory, so that workers reload only after one.
    directory_revision bigint   not null default 1,
    backlog_limit      bigint   not null default 1000000 check (backlog_limit > 0),
    position_history   integer  not null default 100 check (position_history > 0),
    message_retention  interval not null default '3 days' check (message_retention >= '0'),
    hash_retention     interval not null default '3 days' check (hash_retention >= '0'),
    journal_retention  interval not null default '90 days' check (journal_retention >= '0')
);
insert into tidemark.settings default values;

create table tidemark.clusters (
    id         bigint generated always as identity primary key,
    name       text   not null unique,
    nodes      text[] not null,
    parameters jsonb  not null
);

create table tidemark.buses (
    id                bigint generated always as identity primary key,
    name              text    not null unique deferrable initially deferred,
    cluster_id        bigint  not null references tidemark.clusters,
    group_id          text    not null,
    schedule          text    not null,
    past_end          text    not null check (past_end in ('end', 'beginning')),
    publish_positions boolean not null,
    parameters        jsonb   not null,
    started           boolean not null default false,
    next_run_at       timestamptz,
    unique (cluster_id, group_id)
);

create table tidemark.dispatchers (
    id                 bigint generated always as identity primary key,
    name               text    not null unique,
    transport_threads  integer not null check (transport_threads between 1 and 256),
    processing_threads integer not null check (processing_threads between 1 and 256)
);

create table tidemark.rule_sets (
    id       bigint generated always as identity primary key,
    name     text  not null unique,
    timezone text  not null,
    objects  jsonb not null
);

create table tidemark.modules (
    id      bigint generated always as identity primary key,
    name    text     not null unique,
    url     text     not null,
    timeout interval not null,
    headers jsonb    not null
);

create table tidemark.consumers (
    id                 bigint generated always as identity primary key,
    name               text    not null unique,
    dispatcher_id      bigint  not null references tidemark.dispatchers,
    bus_id             bigint  not null references tidemark.buses,
    wait_timeout_ms    integer not null,
    binary_data        boolean not null,
    idempotent         boolean not null,
    message_order      text    not null check (message_order in ('partition', 'strict', 'key')),
    reading_blocked    boolean not null,
    processing_blocked boolean not null,
    parameters         jsonb   not null
);

create table tidemark.consumer_topics (
    consumer_id    bigint  not null references tidemark.consumers on delete cascade,
    topic          text    not null,
    line           integer not null,
    start          text    not null,
    encoding       text    not null,
    handler_module text,
    handler_method text,
    rule_set_id    bigint references tidemark.rule_sets,
    format         text    not null,
    primary key (consumer_id, topic),
    check ((handler_module is null) = (handler_method is null)),
    check ((handler_module is null) <> (rule_set_id is null))
);
