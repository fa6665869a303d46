-- +goose Up
create table tidemark.alert_settings (
    only_row       boolean primary key default true check (only_row),
    revision       bigint   not null default 1,
    -- Both are encrypted: a webhook's address is often its only credential.
    webhook_url    bytea,
    telegram_token bytea,
    telegram_chat  text     not null default '',
    telegram_api   text     not null default '',
    console_url    text     not null default '',
    language       text     not null default 'en',
    time_lag_limit interval not null default '15 minutes',
    delay          interval not null default '1 minute'
);
insert into tidemark.alert_settings default values;

-- A condition that holds, or held until just now. It names its bus, so that its end is announced even if that is deleted.
create table tidemark.alerts (
    id        uuid        not null,
    bus_id    bigint      not null,
    kind      text        not null,
    bus       text        not null,
    cause     jsonb       not null,
    since     timestamptz not null,
    announced boolean     not null,
    gone_at   timestamptz,
    primary key (bus_id, kind)
);

-- Notices wait here, in order, until their channel takes them.
create table tidemark.alert_outbox (
    id        bigint generated always as identity primary key,
    channel   text        not null,
    notice    jsonb       not null,
    queued_at timestamptz not null default now(),
    failure   jsonb
);
