-- +goose Up
-- A row says that the bus has read the topic before, so the topic's start no longer applies.
create table tidemark.bus_topics (
    bus_id bigint not null references tidemark.buses on delete cascade,
    topic  text   not null,
    id     bigint generated always as identity unique,
    -- Whether the last message was processed idempotently. Each change raises the era, which outdates the topic's hashes.
    hashing  boolean not null default false,
    hash_era integer not null default 0,
    primary key (bus_id, topic)
);

create table tidemark.positions (
    period       timestamptz not null default date_trunc('hour', now(), 'UTC'),
    bus_id       bigint      not null references tidemark.buses,
    topic        text        not null,
    partition    integer     not null check (partition >= 0),
    position     bigint      not null check (position >= 0),
    set_at       timestamptz not null default now(),
    topic_id     uuid,
    leader_epoch integer,
    primary key (bus_id, topic, partition, period)
) with (fillfactor = 70);
comment on table tidemark.positions is
    'The next offset to read: a row per partition and hour, of which the greatest period counts. Edit only while the bus is stopped.';

create view tidemark.current_positions as
select distinct on (bus_id, topic, partition) *
from tidemark.positions
order by bus_id desc, topic desc, partition desc, period desc;

-- +goose StatementBegin
create function tidemark.journal_position_edit() returns trigger language plpgsql as $$
declare
    edited    tidemark.positions := case tg_op when 'DELETE' then old else new end;
    sentence  constant text := 'The register was edited: topic %s, partition %s, period %s, from %s to %s';
    arguments text[] := array[
        edited.topic, edited.partition::text, to_char(edited.period at time zone 'UTC', 'YYYY-MM-DD HH24:MI "UTC"'),
        coalesce(old.position::text, '-'), coalesce(new.position::text, '-')];
begin
    insert into tidemark.journal (level, kind, bus_id, author, message, phrase)
    values ('info', 'change', edited.bus_id, coalesce(nullif(current_setting('tidemark.author', true), ''), session_user),
            format(sentence, variadic arguments),
            jsonb_build_object('format', sentence, 'args',
                (select jsonb_agg(jsonb_build_object('literal', a)) from unnest(arguments) a)));
    update tidemark.partitions p
    set replay_mark = gen_random_uuid(), replay_until = greatest(replay_until, c.position)
    from tidemark.current_positions c
    where (p.bus_id, p.topic, p.partition) = (edited.bus_id, edited.topic, edited.partition)
      and (c.bus_id, c.topic, c.partition) = (edited.bus_id, edited.topic, edited.partition);
    -- The epoch belonged to the old offset, and would report a truncation that never happened.
    edited.leader_epoch := null;
    return edited;
end $$;
-- +goose StatementEnd

create trigger journal_edit before insert or update or delete on tidemark.positions
for each row when (current_setting('tidemark.own_write', true) is distinct from 'on')
execute function tidemark.journal_position_edit();

-- The fence. Only the holder of a partition's token may move its position or number its batches.
create table tidemark.partitions (
    id         bigint generated always as identity primary key,
    bus_id     bigint  not null references tidemark.buses on delete cascade,
    topic      text    not null,
    partition  integer not null,
    token      uuid,
    -- The consumer that holds the token, or held it last.
    reader_id  bigint,
    last_batch bigint  not null default 0,
    stored     bigint  not null default 0,
    -- Counted here, since the journal forgets.
    corrections bigint not null default 0,
    -- Offsets before replay_until are being read again on purpose. The mark gives them new idempotency keys.
    replay_mark  uuid   not null default '00000000-0000-0000-0000-000000000000',
    replay_until bigint not null default 0,
    unique (bus_id, topic, partition)
) with (fillfactor = 50);
