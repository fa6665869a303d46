-- +goose Up

create table tidemark.users (
    id            bigint generated always as identity primary key,
    name          text   not null,
    role          text   not null check (role in ('viewer', 'operator', 'admin')),
    password_hash text   not null,
    revision      bigint not null default 1,
    signed_in_at  timestamptz
);
create unique index users_have_distinct_names on tidemark.users (lower(name));

-- Only hashes of tokens are kept, so that a dump lets nobody in. A row with no user is a first-administrator link.
create table tidemark.sessions (
    token_hash bytea primary key,
    user_id    bigint references tidemark.users on delete cascade,
    expires_at timestamptz not null
);

-- Sign-in attempts, counted here so that all processes share the limits.
create table tidemark.attempts (
    subject_hash bytea primary key,
    count        integer     not null,
    resets_at    timestamptz not null
);
