-- +goose Up
-- A segment is one table partition of batches. The newest takes new batches, and retention drops old ones whole.
create table tidemark.segments (
    id        integer primary key,
    opened_at timestamptz not null default now(),
    closed_at timestamptz
);

create table tidemark.batches (
    partition_id bigint        not null,
    number       bigint        not null,
    consumer_id  bigint        not null,
    stored_at    timestamptz   not null default now(),
    topic_id     uuid          not null,
    replay_mark  uuid          not null,
    replay_until bigint        not null,
    -- How many messages the partition had stored before, so that counting them needs only its oldest batch.
    preceding    bigint        not null,
    segment      integer       not null,
    messages     integer       not null,
    bytes        integer       not null,
    offsets      bigint[]      not null,
    produced_at  timestamptz[] not null,
    keys         bytea[]       not null,
    bodies       bytea[]       not null,
    -- Each message's headers as a JSON list in UTF-8, or null if it has none.
    headers      bytea[]       not null,
    primary key (partition_id, number, segment)
) partition by list (segment);
create index on tidemark.batches (stored_at);

-- +goose StatementBegin
do $$
declare
    wide text;
begin
    foreach wide in array array['offsets', 'produced_at', 'keys', 'bodies', 'headers'] loop
        begin
            execute format('alter table tidemark.batches alter %I set compression lz4', wide);
        exception when feature_not_supported then
            -- pglz is too slow for intake.
            execute format('alter table tidemark.batches alter %I set storage external', wide);
        end;
    end loop;
end $$;
-- +goose StatementEnd

-- Batches with unfinished messages move here before their segment is dropped.
create table tidemark.batches_kept partition of tidemark.batches for values in (0);
create table tidemark.batches_1 partition of tidemark.batches for values in (1);
insert into tidemark.segments (id) values (1);

-- A cursor: the lane's messages before it are processed, unless an exception says otherwise.
create table tidemark.lanes (
    partition_id bigint   not null references tidemark.partitions on delete cascade,
    lane         smallint not null,
    lane_count   smallint not null,
    next_batch   bigint   not null default 1,
    next_index   integer  not null default 0,
    -- Messages processed or cancelled. Only the sum over a partition has a meaning.
    finished     bigint   not null default 0,
    -- In lane 0, the finished messages that were queued again. With finished, it makes a counter that never falls.
    reopened     bigint   not null default 0,
    primary key (partition_id, lane)
) with (fillfactor = 50);

create table tidemark.exceptions (
    partition_id bigint      not null,
    batch        bigint      not null,
    index        integer     not null,
    consumer_id  bigint      not null,
    status       text        not null check (status in ('new', 'retrying', 'failed', 'held', 'cancelled')),
    -- SHA-256 of the key, or null for a keyless message; share is its first byte modulo 64.
    key_hash     bytea,
    share        smallint    not null,
    reason       text,
    -- The reason without the message's own values, to group failures by.
    cause        text,
    -- Set by "process again", which passes the hash check and renews the idempotency key.
    again        uuid,
    attempts     integer     not null default 0,
    retry_at     timestamptz,
    changed_at   timestamptz not null default now(),
    primary key (partition_id, batch, index)
);
create index exceptions_by_status on tidemark.exceptions (partition_id, status, batch, index) where status <> 'cancelled';
create index exceptions_by_key on tidemark.exceptions (partition_id, key_hash, batch, index) where status <> 'cancelled';

-- The body last processed for each record of an idempotent consumer.
create table tidemark.hashes (
    bus_topic_id bigint      not null,
    processed_at timestamptz not null default now(),
    era          integer     not null,
    partition    integer     not null,
    topic_id     uuid        not null,
    -- The first half of the key's SHA-256 or, for a keyless message, its partition and offset in the last twelve bytes.
    record       uuid        not null,
    -- SHA-256 of the body, or zeros for a tombstone.
    body_hash    bytea       not null,
    key          bytea,
    -- With the record first, nearly every comparison ends at it.
    primary key (record, bus_topic_id)
) with (fillfactor = 85);

-- +goose StatementBegin
create function tidemark.require_distinct(keys bigint, distinct_keys bigint) returns void language plpgsql as $$
begin
    if keys <> distinct_keys then
        raise cardinality_violation using message = 'one message patches a row twice, under two spellings of its key';
    end if;
end $$;
-- +goose StatementEnd

create view tidemark.partition_totals as
select p.id, p.bus_id, p.reader_id, p.stored, l.finished, p.stored - l.finished as backlog
from tidemark.partitions p,
     lateral (select sum(finished)::bigint as finished from tidemark.lanes where partition_id = p.id) l;

create function tidemark.lane_of(key bytea, lane_count smallint) returns integer language sql immutable
return case when lane_count = 1 or key is null then 0 else get_byte(sha256(key), 0) % lane_count end;

-- +goose StatementBegin
create function tidemark.as_text(bytes bytea) returns text language plpgsql stable strict as $$
begin
    return convert_from(bytes, 'UTF8');
exception when character_not_in_repertoire or untranslatable_character then
    return null;
end $$;
-- +goose StatementEnd

create view tidemark.inbox as
select concat_ws('-', b.partition_id, b.number, m.n - 1) as id,
       bus.name as bus, c.name as consumer, p.topic, p.partition, m.kafka_offset,
       coalesce(e.status, case when (b.number, m.n - 1) < (l.next_batch, l.next_index) then 'processed' else 'new' end) as status,
       e.reason,
       tidemark.as_text(m.key) as key, m.key as key_bytes,
       tidemark.as_text(m.body) as body, m.body as body_bytes,
       coalesce(tidemark.as_text(m.headers), '[]')::jsonb as headers,
       m.produced_at, b.stored_at
from tidemark.batches b
join tidemark.partitions p on p.id = b.partition_id
join tidemark.buses bus on bus.id = p.bus_id
left join tidemark.consumers c on c.id = b.consumer_id
cross join unnest(b.offsets, b.produced_at, b.keys, b.bodies, b.headers)
    with ordinality m (kafka_offset, produced_at, key, body, headers, n)
join tidemark.lanes l on l.partition_id = p.id and l.lane = tidemark.lane_of(m.key, l.lane_count)
left join tidemark.exceptions e on (e.partition_id, e.batch, e.index) = (b.partition_id, b.number, m.n - 1);
comment on view tidemark.inbox is 'Every stored message as a row. key and body are null where the bytes are not UTF-8 text.';

-- What a SQL handler is given.
create type tidemark.message as (
    consumer     text,
    topic        text,
    partition    integer,
    kafka_offset bigint,
    key          text,
    key_bytes    bytea,
    body         text,
    body_bytes   bytea,
    headers      jsonb,
    produced_at  timestamptz
);

create function tidemark.header(m tidemark.message, name text) returns text language sql immutable
return (select h ->> 'value' from jsonb_array_elements((m).headers) with ordinality e (h, n)
        where h ->> 'key' = name order by n desc limit 1);
comment on function tidemark.header is 'The text of the last header with that name.';
