-- +goose Up
-- A producer is a bus with no group. Package sender explains how these tables work together.
alter table tidemark.buses alter group_id drop not null;

create table tidemark.producers (
    bus_id        bigint primary key references tidemark.buses on delete cascade,
    dispatcher_id bigint  not null references tidemark.dispatchers,
    delivery      text    not null check (delivery in ('exactly_once', 'at_least_once')),
    state_topic   text    not null,
    blocked       boolean not null,
    -- Names the producer in Kafka. It outlasts a new name and a restore.
    identity      uuid    not null default gen_random_uuid(),
    -- The worker that sends, and the token of its claim.
    owner         uuid,
    token         uuid,
    -- Why it has stopped to ask a person. Once one has answered, the database is believed whatever Kafka has.
    halt          jsonb,
    is_believed   boolean not null default false,
    -- Finished messages that the last receipt does not count, such as those that were skipped.
    also_finished bigint  not null default 0
);

create table tidemark.producer_topics (
    bus_id        bigint  not null references tidemark.producers on delete cascade,
    topic         text    not null,
    line          integer not null,
    source_table  text    not null,
    body_function text    not null,
    child_tables  jsonb   not null,
    skip_received boolean not null,
    primary key (bus_id, topic)
);

-- Under "sole" this has the producer of each topic that is no pattern and that no other producer has, and under "all" every
-- producer that has a topic. The trigger below writes the answer into the function's text, so that tidemark.send reads no
-- table, and no snapshot can be out of date. PostgreSQL plans the function's callers again when it changes.
create function tidemark.routing() returns jsonb language sql stable as $$ select '{"all": [], "sole": {}}'::pg_catalog.jsonb $$;

-- +goose StatementBegin
create function tidemark.rewrite_routing() returns trigger language plpgsql as $$
declare
    routing jsonb;
begin
    select jsonb_build_object(
               'all', coalesce(jsonb_agg(distinct bus_id order by bus_id), '[]'),
               'sole', coalesce(jsonb_object_agg(topic, bus_id) filter (where is_sole), '{}')) into routing
    from (select t.bus_id, t.topic, strpos(t.topic, '*') = 0 and not exists (
              select from tidemark.producer_topics other where other.bus_id <> t.bus_id and tidemark.matches_topic(other.topic, t.topic)) as is_sole
          from tidemark.producer_topics t) topics;
    if routing <> tidemark.routing() then
        -- The body is a string, because pg_dump reads only that kind in the same snapshot as the tables.
        execute format('create or replace function tidemark.routing() returns jsonb language sql stable as %L',
                       format('select %L::pg_catalog.jsonb', routing));
    end if;
    return null;
end $$;
-- +goose StatementEnd
create trigger rewrite_routing after insert or delete or truncate on tidemark.producer_topics execute function tidemark.rewrite_routing();

-- A row that is here is unsent. Rows are never updated. A foreign key would make every enqueuing transaction lock one row.
create table tidemark.queue (
    bus_id    bigint      not null,
    id        bigint      generated always as identity (sequence name tidemark.queue_ids),
    xact      xid8        not null default pg_current_xact_id(),
    queued_at timestamptz not null default clock_timestamp(),
    topic     text        not null,
    key       bytea,
    body      bytea,
    headers   jsonb,
    -- Set in place of the three above for a change of a table, whose row is read when the message is sealed.
    row_key   jsonb,
    primary key (bus_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
create index queue_by_transaction on tidemark.queue (xact);

create table tidemark.sealed_batches (
    bus_id    bigint      not null references tidemark.producers on delete cascade,
    number    bigint      not null,
    nonce     uuid        not null,
    sealed_at timestamptz not null default clock_timestamp(),
    -- Its messages had been set aside, and come before any later ones with their keys.
    is_retry  boolean     not null,
    messages  integer     not null,
    first_id  bigint      not null,
    last_id   bigint      not null,
    ids       bigint[]      not null,
    queued_at timestamptz[] not null,
    topics    bytea[]       not null,
    keys      bytea[]       not null,
    headers   bytea[]       not null,
    row_keys  bytea[]       not null,
    bodies    bytea[]       not null,
    primary key (bus_id, number)
);
create index on tidemark.sealed_batches (bus_id, last_id);

-- A batch that Kafka has. Progress is appended, since one row that is updated would bloat under a long transaction.
create table tidemark.receipts (
    bus_id        bigint      not null references tidemark.producers on delete cascade,
    number        bigint      not null,
    nonce         uuid        not null,
    sent_at       timestamptz not null default clock_timestamp(),
    -- Messages sent in this batch and all before it.
    total         bigint      not null,
    marker_offset bigint      not null,
    -- Null if the batch was confirmed by its marker, after Kafka's answer was lost.
    partitions    bigint[],
    offsets       bigint[],
    primary key (bus_id, number)
);

-- Messages that are left out of their batch. Each is a whole copy, and outlives the batch while it is unfinished.
create table tidemark.unsent (
    bus_id     bigint      not null references tidemark.producers on delete cascade,
    batch      bigint      not null,
    id         bigint      not null,
    -- False for a message that was skipped while it was queued. Its batch then only places it in lists.
    was_sealed boolean     not null default true,
    -- One that is released waits for a new batch, and is moved once it is in one.
    status     text        not null check (status in ('failed', 'held', 'released', 'moved', 'cancelled')),
    reason     jsonb,
    changed_at timestamptz not null default clock_timestamp(),
    queued_at  timestamptz not null,
    topic      text        not null,
    -- A hash of the topic and the key; null for a message with no key.
    key_hash   bytea,
    key        bytea,
    body       bytea,
    headers    bytea,
    row_key    bytea,
    primary key (bus_id, batch, id)
);
create index on tidemark.unsent (bus_id, id);
create index unsent_by_key on tidemark.unsent (bus_id, key_hash, status) where status in ('failed', 'held', 'released');
create index unsent_released on tidemark.unsent (bus_id, id) where status = 'released';

create table tidemark.backfills (
    bus_id       bigint      not null references tidemark.producers on delete cascade,
    topic        text        not null,
    requested_at timestamptz not null default now(),
    -- The key of the last row that has been queued.
    after_key    jsonb,
    queued       bigint      not null default 0,
    expected     bigint      not null,
    finished_at  timestamptz,
    primary key (bus_id, topic)
);

-- +goose StatementBegin
do $$
declare
    wide text;
begin
    foreach wide in array array['sealed_batches.ids', 'sealed_batches.queued_at', 'sealed_batches.topics', 'sealed_batches.keys', 'sealed_batches.headers',
                                'sealed_batches.row_keys', 'sealed_batches.bodies', 'receipts.partitions', 'receipts.offsets', 'queue.body', 'unsent.body'] loop
        begin
            execute format('alter table tidemark.%I alter %I set compression lz4', split_part(wide, '.', 1), split_part(wide, '.', 2));
        exception when feature_not_supported then
            execute format('alter table tidemark.%I alter %I set storage external', split_part(wide, '.', 1), split_part(wide, '.', 2));
        end;
    end loop;
end $$;
-- +goose StatementEnd

-- Turns an object of names and values into the list that handlers are given, and checks one that is already a list.
-- +goose StatementBegin
create function tidemark.header_list(headers jsonb) returns jsonb language plpgsql immutable strict set search_path = pg_catalog, pg_temp as $$
begin
    if jsonb_typeof(headers) = 'null' then
        return null;
    elsif jsonb_typeof(headers) = 'object' then
        return (select jsonb_agg(jsonb_build_object('key', key, 'value', value)) from jsonb_each_text(headers));
    elsif jsonb_typeof(headers) = 'array' and not jsonb_path_exists(headers, 'strict $[*] ? (!exists(@.key) || (exists(@.key)) is unknown)') then
        return (select jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
                    'key', h ->> 'key', 'key_base64', encode(decode(h ->> 'key_base64', 'base64'), 'base64'),
                    'value', h ->> 'value', 'value_base64', encode(decode(h ->> 'value_base64', 'base64'), 'base64'))) order by n)
                from jsonb_array_elements(headers) with ordinality listed (h, n));
    end if;
    raise invalid_parameter_value using message = 'the headers are neither an object nor a list of keys and values',
        hint = 'Write them as {"name": "value"}.';
end $$;
-- +goose StatementEnd

-- The time keeps an id apart from those that a restored database gives out a second time.
create function tidemark.message_id(queued_at timestamptz, id bigint) returns uuid language sql stable
return encode(timestamptz_send(queued_at) || int8send(id), 'hex')::uuid;

-- Checks a message, and finds its producer among patterns and names.
-- +goose StatementBegin
create function tidemark.search_for_producer(topic text, key bytea, body bytea, producer text) returns bigint
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    chosen_bus   bigint;
    listed_bus   bigint;
    listed_topic text;
begin
    if topic is null or topic !~ '^[a-zA-Z0-9._-]+$' or length(topic) > 249 then
        raise invalid_parameter_value using message = format('%L is not a topic''s name', topic),
            hint = 'A name has up to 249 Latin letters, digits, dots, underscores and hyphens.';
    elsif coalesce(octet_length(key), 0)::bigint + coalesce(octet_length(body), 0) > 64 << 20 then
        raise program_limit_exceeded using message = 'the message is larger than 64 MiB', hint = 'Split it, or send a reference to it.';
    end if;

    for listed_bus, listed_topic in select t.bus_id, t.topic from tidemark.producer_topics t where t.topic = search_for_producer.topic or strpos(t.topic, '*') > 0 loop
        if listed_topic <> topic then
            continue when not tidemark.matches_topic(listed_topic, topic);
            continue when topic = (select p.state_topic from tidemark.producers p where p.bus_id = listed_bus);
        end if;
        if producer is not null then
            continue when not exists (select from tidemark.buses b where b.id = listed_bus and b.name = producer);
        end if;
        if chosen_bus <> listed_bus then
            raise ambiguous_parameter using message = format('several producers have the topic %L', topic), hint = 'Name one, as in producer => ''out''.';
        end if;
        chosen_bus := listed_bus;
    end loop;
    if chosen_bus is null then
        if producer is not null then
            raise undefined_object using message = format('there is no producer %L that has the topic %L', producer, topic),
                hint = 'Check the producer''s name, or add the topic to it.';
        end if;
        raise undefined_object using message = format('no producer has the topic %L', topic), hint = 'Add the topic to a producer.';
    end if;
    -- An older snapshot still shows a producer that has been deleted, whose messages nobody would send.
    if current_setting('transaction_isolation') in ('repeatable read', 'serializable') and not tidemark.routing() -> 'all' @> to_jsonb(chosen_bus) then
        raise serialization_failure using message = format('the producer of the topic %L was deleted after this transaction began', topic),
            hint = 'Run the transaction again.';
    end if;
    return chosen_bus;
end $$;
-- +goose StatementEnd

-- The usual message, a small one for a topic that one producer names, needs no search.
create function tidemark.producer_of(topic text, key bytea, body bytea, producer text) returns bigint language sql
return coalesce(
    case when producer is null and (octet_length(key) > 32 << 20 or octet_length(body) > 32 << 20) is not true
         then (tidemark.routing() -> 'sole' -> topic)::bigint end,
    tidemark.search_for_producer(topic, key, body, producer));

-- This runs in the application's transactions, and PostgreSQL prepares each statement and expression anew in every one
-- of them, so it is one statement. That takes its lock before it finds the producer, so deleting one need only lock the queue.
-- It returns nothing, because handing back the message's id takes three per cent from a small transaction's rate.
--
-- Setting a search path here would cost a third more. The caller's path must therefore decide nothing: this body has
-- no operator and no name without its schema, and what it calls either was parsed when it was created or sets its own path.
-- +goose StatementBegin
create function tidemark.enqueue(topic text, key bytea, body bytea, headers jsonb, producer text) returns void
language plpgsql security definer as $$
begin
    insert into tidemark.queue (bus_id, topic, key, body, headers)
    values (tidemark.producer_of(topic, key, body, producer), topic, key, body, tidemark.header_list(headers));
end $$;
-- +goose StatementEnd
revoke execute on function tidemark.enqueue, tidemark.search_for_producer from public;
comment on function tidemark.enqueue is 'The work of tidemark.send. A role that sends needs EXECUTE on it.';

create function tidemark.send(topic text, key text, body text, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, convert_to(key, 'UTF8'), convert_to(body, 'UTF8'), headers, producer);
create function tidemark.send(topic text, key text, body jsonb, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, convert_to(key, 'UTF8'), convert_to(body::text, 'UTF8'), headers, producer);
create function tidemark.send(topic text, key text, body json, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, convert_to(key, 'UTF8'), convert_to(body::text, 'UTF8'), headers, producer);
create function tidemark.send(topic text, key text, body xml, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, convert_to(key, 'UTF8'), convert_to(body::text, 'UTF8'), headers, producer);
create function tidemark.send(topic text, key text, body bytea, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, convert_to(key, 'UTF8'), body, headers, producer);
create function tidemark.send(topic text, key bytea, body bytea, headers jsonb default null, producer text default null) returns void language sql
return tidemark.enqueue(topic, key, body, headers, producer);
