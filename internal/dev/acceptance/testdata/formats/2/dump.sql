SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA app;


CREATE SCHEMA replica;


CREATE SCHEMA tidemark;


CREATE TYPE tidemark.message AS (
	consumer text,
	topic text,
	partition integer,
	kafka_offset bigint,
	key text,
	key_bytes bytea,
	body text,
	body_bytes bytea,
	headers jsonb,
	produced_at timestamp with time zone
);


CREATE FUNCTION app.append(m tidemark.message) RETURNS void
    LANGUAGE plpgsql
    AS $$
	begin
	    if m.body like 'bad%' then raise 'cannot take %', m.body; end if;
	    insert into app.calls (consumer, topic, partition, kafka_offset, key, body) values (m.consumer, m.topic, m.partition, m.kafka_offset, m.key, m.body);
	end $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE app.parcel_items (
    parcel_id integer,
    sku text
);


CREATE TABLE app.parcels (
    id integer NOT NULL
);


CREATE FUNCTION app.parcel_json(p app.parcels) RETURNS text
    LANGUAGE sql STABLE
    RETURN (SELECT COALESCE(string_agg(parcel_items.sku, ','::text ORDER BY parcel_items.sku), 'empty'::text) AS "coalesce" FROM app.parcel_items WHERE (parcel_items.parcel_id = (parcel_json.p).id));


CREATE FUNCTION tidemark.as_text(bytes bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
begin
    return convert_from(bytes, 'UTF8');
exception when character_not_in_repertoire or untranslatable_character then
    return null;
end $$;


CREATE FUNCTION tidemark.capture_4_6adbb9af_0() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    old_key jsonb;
    new_key jsonb;
begin
    if true and current_setting('tidemark.receiving', true) = 'on' then
        return null;
    end if;
    if tg_op = 'TRUNCATE' then
        begin
            begin
                execute format(E'insert into tidemark.queue (bus_id, topic, row_key) select distinct 4, E''parcels'', jsonb_build_object(E''id'', gone."id") from only %s gone where num_nulls(gone."id") = 0', tg_relid::regclass);
            exception when undefined_column then
                execute format('insert into tidemark.queue (bus_id, topic, row_key) select distinct 4, $1, %s from only %s changed',
                               (select format('jsonb_build_object(%s)', string_agg(quote_literal(c.object_names[3]) || ', changed.' || quote_ident(c.object_names[3]), ', '))
		from pg_constraint k, unnest(k.conkey) attnum, pg_identify_object_as_address('pg_class'::regclass, k.conrelid, attnum) c
		where k.conrelid = tg_relid and k.contype = 'p'), tg_relid::regclass) using E'parcels';
            end;
        exception when undefined_column or insufficient_privilege then
            new_key := '{}';
        end;
    else
        begin
            if tg_op <> 'INSERT' and num_nulls(old."id") = 0 then old_key := jsonb_build_object(E'id', old."id"); end if;
            if tg_op <> 'DELETE' and num_nulls(new."id") = 0 then new_key := jsonb_build_object(E'id', new."id"); end if;
        exception when undefined_column or datatype_mismatch then
            begin
                begin
                    execute E'select case when num_nulls(($1)."id") = 0 then jsonb_build_object(E''id'', ($1)."id") end, case when num_nulls(($2)."id") = 0 then jsonb_build_object(E''id'', ($2)."id") end' into old_key, new_key using old, new;
                exception when undefined_column then
                    if tg_op <> 'INSERT' then execute format('select %s from (select ($1).*) changed', (select format('jsonb_build_object(%s)', string_agg(quote_literal(c.object_names[3]) || ', changed.' || quote_ident(c.object_names[3]), ', '))
		from pg_constraint k, unnest(k.conkey) attnum, pg_identify_object_as_address('pg_class'::regclass, k.conrelid, attnum) c
		where k.conrelid = tg_relid and k.contype = 'p')) into old_key using old; end if;
                    if tg_op <> 'DELETE' then execute format('select %s from (select ($1).*) changed', (select format('jsonb_build_object(%s)', string_agg(quote_literal(c.object_names[3]) || ', changed.' || quote_ident(c.object_names[3]), ', '))
		from pg_constraint k, unnest(k.conkey) attnum, pg_identify_object_as_address('pg_class'::regclass, k.conrelid, attnum) c
		where k.conrelid = tg_relid and k.contype = 'p')) into new_key using new; end if;
                end;
            exception when undefined_column then
                new_key := '{}';
            end;
        end;
    end if;
    if old_key is distinct from new_key and old_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (4, E'parcels', old_key);
    end if;
    if new_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (4, E'parcels', new_key);
    end if;
    return null;
end$_$;


CREATE FUNCTION tidemark.capture_4_6adbb9af_1() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
declare
    old_key jsonb;
    new_key jsonb;
begin
    if true and current_setting('tidemark.receiving', true) = 'on' then
        return null;
    end if;
    if tg_op = 'TRUNCATE' then
        begin
            begin
                execute format(E'insert into tidemark.queue (bus_id, topic, row_key) select distinct 4, E''parcels'', jsonb_build_object(E''id'', gone."parcel_id") from only %s gone where num_nulls(gone."parcel_id") = 0', tg_relid::regclass);
            exception when undefined_column then
                execute format('insert into tidemark.queue (bus_id, topic, row_key) select distinct 4, $1, %s from only %s changed',
                               'jsonb_build_object()', tg_relid::regclass) using E'parcels';
            end;
        exception when undefined_column or insufficient_privilege then
            new_key := '{}';
        end;
    else
        begin
            if tg_op <> 'INSERT' and num_nulls(old."parcel_id") = 0 then old_key := jsonb_build_object(E'id', old."parcel_id"); end if;
            if tg_op <> 'DELETE' and num_nulls(new."parcel_id") = 0 then new_key := jsonb_build_object(E'id', new."parcel_id"); end if;
        exception when undefined_column or datatype_mismatch then
            begin
                begin
                    execute E'select case when num_nulls(($1)."parcel_id") = 0 then jsonb_build_object(E''id'', ($1)."parcel_id") end, case when num_nulls(($2)."parcel_id") = 0 then jsonb_build_object(E''id'', ($2)."parcel_id") end' into old_key, new_key using old, new;
                exception when undefined_column then
                    if tg_op <> 'INSERT' then execute format('select %s from (select ($1).*) changed', 'jsonb_build_object()') into old_key using old; end if;
                    if tg_op <> 'DELETE' then execute format('select %s from (select ($1).*) changed', 'jsonb_build_object()') into new_key using new; end if;
                end;
            exception when undefined_column then
                new_key := '{}';
            end;
        end;
    end if;
    if old_key is distinct from new_key and old_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (4, E'parcels', old_key);
    end if;
    if new_key is not null then
        insert into tidemark.queue (bus_id, topic, row_key) values (4, E'parcels', new_key);
    end if;
    return null;
end$_$;


CREATE FUNCTION tidemark.enqueue(topic text, key bytea, body bytea, headers jsonb, producer text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    AS $$
begin
    insert into tidemark.queue (bus_id, topic, key, body, headers)
    values (tidemark.producer_of(topic, key, body, producer), topic, key, body, tidemark.header_list(headers));
end $$;


COMMENT ON FUNCTION tidemark.enqueue(topic text, key bytea, body bytea, headers jsonb, producer text) IS 'The work of tidemark.send. A role that sends needs EXECUTE on it.';


CREATE FUNCTION tidemark.follow_move(bus bigint, topic_name text, partition_number integer, log_id uuid, old_position bigint, new_position bigint, OUT cancelled bigint, OUT cancelled_offsets text, OUT restored bigint) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
declare
    moved         tidemark.partitions;
    before_offset bigint;
    reopened      bigint;
begin
    cancelled := 0;
    restored := 0;
    select * into moved from tidemark.partitions where (bus_id, topic, partition) = (bus, topic_name, partition_number) for no key update;
    if not found then
        return;
    end if;
    perform tidemark.hold_lanes(array[moved.id]);

    before_offset := tidemark.left_behind(moved.id, log_id, new_position);
    reopened := tidemark.restore_in_place(moved, before_offset);
    restored := reopened + tidemark.restore_as_copies(moved, before_offset);
    if new_position < old_position then
        select * into moved from tidemark.partitions where id = moved.id;
        select messages, offsets::text into cancelled, cancelled_offsets
        from tidemark.put_aside(moved, log_id, int8range(new_position, old_position));
    end if;
    if cancelled > 0 or reopened > 0 then
        perform tidemark.settle_edit(moved.id, cancelled, reopened);
    end if;
end $$;


CREATE FUNCTION tidemark.follow_reader(claimed bigint, log_id uuid, new_position bigint, offsets bigint[], keys bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
declare
    moved tidemark.partitions;
begin
    select * into moved from tidemark.partitions where id = claimed for no key update;
    -- A record with another key has taken the offset in a log that was truncated.
    delete from tidemark.set_aside a using unnest(offsets, keys) r (kafka_offset, key)
    where a.partition_id = claimed and a.kafka_offset between offsets[1] and new_position and a.kafka_offset = r.kafka_offset
      and a.key_hash is not distinct from sha256(r.key) and not tidemark.topics_differ(a.topic_id, log_id);
    perform tidemark.restore_as_copies(moved, tidemark.left_behind(claimed, log_id, new_position));
end $$;


CREATE FUNCTION tidemark.follow_register_edit() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
    removed tidemark.positions[];
    added   tidemark.positions[];
    edited  record;
    was     tidemark.positions;
    becomes tidemark.positions;
    effect  record;
begin
    if tg_op = 'TRUNCATE' then
        removed := array(select p from tidemark.positions p);
    elsif tg_op <> 'INSERT' then
        removed := array(select r::tidemark.positions from old_rows r);
    end if;
    if tg_op in ('INSERT', 'UPDATE') then
        added := array(select r::tidemark.positions from new_rows r);
    end if;

    for edited in
        select bus_id, topic, partition, array_agg(period) as periods from unnest(removed || added) group by 1, 2, 3 order by 1, 2, 3
    loop
        select * into was from (
            select * from tidemark.positions where period <> all (edited.periods)
            union all
            select * from unnest(removed)) earlier
        where (bus_id, topic, partition) = (edited.bus_id, edited.topic, edited.partition) order by period desc limit 1;
        select * into becomes from tidemark.positions
        where (bus_id, topic, partition) = (edited.bus_id, edited.topic, edited.partition) and tg_op <> 'TRUNCATE' order by period desc limit 1;
        continue when (was.position, was.topic_id) is not distinct from (becomes.position, becomes.topic_id);
        -- A row from before the topic was recreated is as good as none: reading starts from the earliest offset.
        if becomes.period < was.period and tidemark.topics_differ(becomes.topic_id, was.topic_id) then
            becomes := null;
        end if;

        select * into effect from tidemark.follow_move(
            edited.bus_id, edited.topic, edited.partition, coalesce(becomes.topic_id, was.topic_id), was.position, coalesce(becomes.position, 0));
        insert into tidemark.journal (level, kind, bus_id, author, message, phrase, details)
        select 'info', 'inbox', edited.bus_id, coalesce(nullif(current_setting('tidemark.author', true), ''), session_user),
               replace(sentence, '%v', messages::text),
               jsonb_build_object('format', sentence, 'args', jsonb_build_array(jsonb_build_object('literal', messages::text))),
               case when offsets is not null then jsonb_build_object('messages', jsonb_build_array(
                   jsonb_build_object('topic', edited.topic, 'partition', edited.partition, 'count', messages, 'offsets', offsets))) end
        from (values ('Unfinished inbox entries that are cancelled, because they are read again: %v.', effect.cancelled, effect.cancelled_offsets),
                     ('Inbox entries that an earlier rewind cancelled, and that come back: %v.', effect.restored, null)) said (sentence, messages, offsets)
        where messages > 0;
    end loop;
    return null;
end $$;


CREATE FUNCTION tidemark.header(m tidemark.message, name text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN (SELECT (e.h ->> 'value'::text) FROM jsonb_array_elements((header.m).headers) WITH ORDINALITY e(h, n) WHERE ((e.h ->> 'key'::text) = header.name) ORDER BY e.n DESC LIMIT 1);


COMMENT ON FUNCTION tidemark.header(m tidemark.message, name text) IS 'The text of the last header with that name.';


CREATE FUNCTION tidemark.header_list(headers jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
end $_$;


CREATE FUNCTION tidemark.hold_lanes(partition_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    -- A thread that the first pass waits for may add lanes, which that pass cannot see. None can once lane 0 is held.
    for pass in 1..2 loop
        perform from tidemark.lanes where partition_id = any (partition_ids) order by partition_id, lane for update;
    end loop;
end $$;


CREATE FUNCTION tidemark.journal_position_edit() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


CREATE FUNCTION tidemark.lane_of(key bytea, lane_count smallint) RETURNS integer
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN ((lane_count = 1) OR (key IS NULL)) THEN 0 ELSE (get_byte(sha256(key), 0) % (lane_count)::integer) END;


CREATE FUNCTION tidemark.topics_differ(a uuid, b uuid) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE((NULLIF(a, '00000000-0000-0000-0000-000000000000'::uuid) <> NULLIF(b, '00000000-0000-0000-0000-000000000000'::uuid)), false);


CREATE TABLE tidemark.set_aside (
    partition_id bigint NOT NULL,
    batch bigint NOT NULL,
    index integer NOT NULL,
    consumer_id bigint NOT NULL,
    topic_id uuid NOT NULL,
    kafka_offset bigint NOT NULL,
    key_hash bytea,
    share smallint NOT NULL,
    last_batch bigint NOT NULL,
    status text,
    reason text,
    reason_code text,
    reason_args jsonb,
    blocker_batch bigint,
    blocker_index integer,
    retry_at timestamp with time zone,
    changed_at timestamp with time zone
);


CREATE FUNCTION tidemark.left_behind(moved bigint, log_id uuid, new_position bigint) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (SELECT CASE WHEN tidemark.topics_differ(set_aside.topic_id, left_behind.log_id) THEN (set_aside.kafka_offset + 1) ELSE left_behind.new_position END AS new_position FROM tidemark.set_aside WHERE (set_aside.partition_id = left_behind.moved) ORDER BY set_aside.kafka_offset DESC LIMIT 1);


CREATE FUNCTION tidemark.matches_topic(subscribed text, topic text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (topic ~~ like_escape(replace(replace(subscribed, '_'::text, '!_'::text), '*'::text, '%'::text), '!'::text));


CREATE FUNCTION tidemark.message_id(queued_at timestamp with time zone, id bigint) RETURNS uuid
    LANGUAGE sql STABLE
    RETURN (encode((timestamptz_send(queued_at) || int8send(id)), 'hex'::text))::uuid;


CREATE FUNCTION tidemark.present_place(OUT system_id text, OUT database_oid bigint, OUT database_name text, OUT address text, OUT started_at timestamp with time zone, OUT has_recovered boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
begin
    -- Some hosted servers keep this function from their users.
    system_id := '';
    if has_function_privilege('pg_catalog.pg_control_system()', 'execute') then
        system_id := (pg_control_system()).system_identifier;
    end if;
    select oid, datname into database_oid, database_name from pg_database where datname = current_database();
    address := coalesce(host(inet_server_addr()), 'local') || ':' || current_setting('port');
    started_at := pg_postmaster_start_time();
    -- A standby cannot read an unlogged table.
    has_recovered := pg_is_in_recovery();
    if not has_recovered then
        has_recovered := not exists (select from tidemark.unrecovered);
    end if;
end $$;


CREATE FUNCTION tidemark.routing() RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$select '{"all": [4], "sole": {"parcels": 4}}'::pg_catalog.jsonb$$;


CREATE FUNCTION tidemark.search_for_producer(topic text, key bytea, body bytea, producer text) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
end $_$;


CREATE FUNCTION tidemark.producer_of(topic text, key bytea, body bytea, producer text) RETURNS bigint
    LANGUAGE sql
    RETURN COALESCE(CASE WHEN ((producer IS NULL) AND (((octet_length(key) > (32 << 20)) OR (octet_length(body) > (32 << 20))) IS NOT TRUE)) THEN (((tidemark.routing() -> 'sole'::text) -> topic))::bigint ELSE NULL::bigint END, tidemark.search_for_producer(topic, key, body, producer));


CREATE TABLE tidemark.partitions (
    id bigint NOT NULL,
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    token uuid,
    reader_id bigint,
    last_batch bigint DEFAULT 0 NOT NULL,
    stored bigint DEFAULT 0 NOT NULL,
    corrections bigint DEFAULT 0 NOT NULL,
    replay_mark uuid DEFAULT '00000000-0000-0000-0000-000000000000'::uuid NOT NULL,
    replay_until bigint DEFAULT 0 NOT NULL,
    deadlocks bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');


CREATE FUNCTION tidemark.put_aside(moved tidemark.partitions, log_id uuid, reread int8range, OUT messages bigint, OUT offsets int8multirange) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
declare
    lanes_in_all smallint := (select count(*) from tidemark.lanes where partition_id = moved.id);
begin
    with unfinished_batches as materialized (
        select b.number, b.consumer_id, b.topic_id, b.offsets, b.keys from tidemark.batches b
        where b.partition_id = moved.id and not tidemark.topics_differ(b.topic_id, log_id)
          and b.number in (
              select generate_series((select min(next_batch) from tidemark.lanes where partition_id = moved.id), moved.last_batch)
              union all
              select batch from tidemark.exceptions where partition_id = moved.id and status <> 'cancelled')),
    aside as (
        insert into tidemark.set_aside
        select moved.id, b.number, m.n - 1, b.consumer_id, b.topic_id, m.kafka_offset, sha256(m.key), tidemark.lane_of(m.key, 64::smallint),
               moved.last_batch, e.status, e.reason, e.reason_code, e.reason_args, e.blocker_batch, e.blocker_index, e.retry_at, e.changed_at
        from unfinished_batches b
        cross join unnest(b.offsets, b.keys) with ordinality m (kafka_offset, key, n)
        join tidemark.lanes l on l.partition_id = moved.id and l.lane = tidemark.lane_of(m.key, lanes_in_all)
        left join lateral (select * from tidemark.exceptions
                           where (partition_id, batch, index) = (moved.id, b.number, m.n::int - 1) limit 1) e on true
        where m.kafka_offset <@ reread
          and coalesce(e.status <> 'cancelled', (b.number, m.n - 1) >= (l.next_batch, l.next_index))
        returning *),
    cancelled as (
        insert into tidemark.exceptions (partition_id, batch, index, consumer_id, status, key_hash, share, reason, reason_code)
        select partition_id, batch, index, consumer_id, 'cancelled', key_hash, share, 'A reset reads this offset again', 'rewound' from aside
        on conflict (partition_id, batch, index) do update
        set status = 'cancelled', reason = excluded.reason, reason_code = excluded.reason_code, reason_args = null,
            blocker_batch = null, blocker_index = null, retry_at = null, changed_at = now())
    select count(*), range_agg(int8range(kafka_offset, kafka_offset + 1)) into messages, offsets from aside;
end $$;


CREATE FUNCTION tidemark.refused_values(empty_row anyelement, column_name text, texts text[]) RETURNS TABLE(place integer, message text, detail text)
    LANGUAGE plpgsql STABLE
    AS $$
declare
    value  text;
    filled record;
begin
    place := 0;
    foreach value in array texts loop
        place := place + 1;
        begin
            filled := jsonb_populate_record(empty_row, jsonb_build_object(column_name, value));
        exception when data_exception then
            get stacked diagnostics message = message_text, detail = pg_exception_detail;
            return next;
        end;
    end loop;
end $$;


COMMENT ON FUNCTION tidemark.refused_values(empty_row anyelement, column_name text, texts text[]) IS 'The texts that a column of a table would refuse, with the error of each.';


CREATE FUNCTION tidemark.require_distinct(keys bigint, distinct_keys bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if keys <> distinct_keys then
        raise cardinality_violation using message = 'one message patches a row twice, under two spellings of its key';
    end if;
end $$;


CREATE FUNCTION tidemark.restore_as_copies(moved tidemark.partitions, before_offset bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
    restored bigint := 0;
    stretch  record;
    reader   bigint := (
        select c.id from tidemark.consumers c join tidemark.consumer_topics t on t.consumer_id = c.id
        where c.bus_id = moved.bus_id and tidemark.matches_topic(t.topic, moved.topic) order by c.id = moved.reader_id desc, c.id limit 1);
begin
    if reader is null then
        return 0;
    end if;
    -- A stretch is messages of one batch that follow one another in the order of offsets. Each becomes a batch.
    for stretch in
        with back as (
            delete from tidemark.set_aside where partition_id = moved.id and kafka_offset < before_offset
            returning batch, index, kafka_offset),
        numbered as (
            select *, row_number() over (order by kafka_offset) - row_number() over (partition by batch order by kafka_offset) as number
            from (select distinct on (kafka_offset) * from back order by kafka_offset, batch desc) once)
        select batch, array_agg(index + 1) as members from numbered group by batch, number order by min(kafka_offset)
    loop
        with counted as (
            update tidemark.partitions set last_batch = last_batch + 1, stored = stored + cardinality(stretch.members)
            where id = moved.id returning last_batch, stored)
        insert into tidemark.batches (segment, partition_id, number, consumer_id, topic_id, replay_mark, replay_until, preceding,
                                      messages, bytes, offsets, produced_at, keys, bodies, headers)
        select (select max(id) from tidemark.segments), moved.id, counted.last_batch, reader, b.topic_id, b.replay_mark, b.replay_until,
               counted.stored - copied.messages, copied.*
        from counted, tidemark.batches b,
        lateral (
            select count(*) as messages,
                   -- The size only bounds the memory of a processing transaction, so it may err on the high side.
                   least(b.bytes, sum(b.bytes / b.messages + coalesce(length(m.body), 0))),
                   array_agg(m.kafka_offset order by n), array_agg(m.produced_at order by n), array_agg(m.key order by n),
                   array_agg(m.body order by n), array_agg(m.headers order by n)
            from unnest(b.offsets, b.produced_at, b.keys, b.bodies, b.headers) with ordinality m (kafka_offset, produced_at, key, body, headers, n)
            join unnest(stretch.members) wanted (n) using (n)) copied
        where b.partition_id = moved.id and b.number = stretch.batch;
        restored := restored + cardinality(stretch.members);
    end loop;
    return restored;
end $$;


CREATE FUNCTION tidemark.restore_in_place(moved tidemark.partitions, before_offset bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
    restored bigint;
begin
    with back as (
        delete from tidemark.set_aside a
        where a.partition_id = moved.id and a.kafka_offset < before_offset and a.last_batch = moved.last_batch
          and a.consumer_id in (select c.id from tidemark.consumers c join tidemark.consumer_topics t on t.consumer_id = c.id
                                where c.bus_id = moved.bus_id and tidemark.matches_topic(t.topic, moved.topic))
        returning a.*),
    placed as materialized (
        select back.*, (back.batch, back.index) < (l.next_batch, l.next_index) as passed
        from back join tidemark.lanes l on l.partition_id = moved.id and l.lane = back.share % l.lane_count),
    left_to_cursor as (
        delete from tidemark.exceptions e using placed p
        where (e.partition_id, e.batch, e.index) = (p.partition_id, p.batch, p.index) and not p.passed),
    reopened as (
        insert into tidemark.exceptions (partition_id, batch, index, consumer_id, key_hash, share, status,
                                         reason, reason_code, reason_args, blocker_batch, blocker_index, retry_at, changed_at)
        select partition_id, batch, index, consumer_id, key_hash, share, coalesce(status, 'new'),
               reason, reason_code, reason_args, blocker_batch, blocker_index, retry_at, coalesce(changed_at, now())
        from placed where passed
        on conflict (partition_id, batch, index) do update
        set status = excluded.status, reason = excluded.reason, reason_code = excluded.reason_code, reason_args = excluded.reason_args,
            blocker_batch = excluded.blocker_batch, blocker_index = excluded.blocker_index,
            retry_at = excluded.retry_at, changed_at = excluded.changed_at)
    select count(*) into restored from placed;
    return restored;
end $$;


CREATE FUNCTION tidemark.rewrite_routing() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


CREATE FUNCTION tidemark.send(topic text, key bytea, body bytea, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, key, body, headers, producer);


CREATE FUNCTION tidemark.send(topic text, key text, body bytea, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, convert_to(key, 'UTF8'::name), body, headers, producer);


CREATE FUNCTION tidemark.send(topic text, key text, body json, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, convert_to(key, 'UTF8'::name), convert_to((body)::text, 'UTF8'::name), headers, producer);


CREATE FUNCTION tidemark.send(topic text, key text, body jsonb, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, convert_to(key, 'UTF8'::name), convert_to((body)::text, 'UTF8'::name), headers, producer);


CREATE FUNCTION tidemark.send(topic text, key text, body text, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, convert_to(key, 'UTF8'::name), convert_to(body, 'UTF8'::name), headers, producer);


CREATE FUNCTION tidemark.send(topic text, key text, body xml, headers jsonb DEFAULT NULL::jsonb, producer text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    RETURN tidemark.enqueue(topic, convert_to(key, 'UTF8'::name), convert_to((body)::text, 'UTF8'::name), headers, producer);


CREATE FUNCTION tidemark.settle_edit(edited bigint, finished_now bigint, reopened_now bigint) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
begin
    update tidemark.lanes set finished = finished + finished_now - reopened_now, reopened = reopened + reopened_now
    where partition_id = edited and lane = 0;

    -- A held message goes on unless an earlier one still stands in its way.
    with blockers as materialized (
        select distinct on (key_hash) key_hash, batch, index from tidemark.exceptions
        where partition_id = edited and status in ('failed', 'retrying') order by key_hash, batch, index)
    update tidemark.exceptions e set status = 'new', changed_at = now()
    from tidemark.consumers c
    where e.partition_id = edited and e.status = 'held' and c.id = e.consumer_id
      and not exists (select from blockers b where b.key_hash = e.key_hash and (b.batch, b.index) < (e.batch, e.index))
      and (c.message_order <> 'strict' or not exists (select from blockers b where (b.batch, b.index) < (e.batch, e.index)));

    -- With nothing left to do, the cursors need not wait for a run to pass the cancelled messages.
    update tidemark.lanes l set next_batch = p.last_batch + 1, next_index = 0
    from tidemark.partitions p join tidemark.partition_totals t using (id)
    where l.partition_id = edited and p.id = edited and t.backlog = 0;
end $$;


CREATE FUNCTION tidemark.skip_statistics(segment regclass) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    execute format('alter table %s alter offsets set statistics 0, alter produced_at set statistics 0, alter keys set statistics 0,
                    alter bodies set statistics 0, alter headers set statistics 0', segment);
end $$;


CREATE FUNCTION tidemark.storable_by_character(utf8 bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
declare
    result text := '';
    at     integer := 0;
    size   integer;
    code   integer;
begin
    begin
        return convert_from(utf8, 'UTF8');
    exception when untranslatable_character then
    end;
    while at < length(utf8) loop
        code := get_byte(utf8, at);
        size := case when code < 128 then 1 when code < 224 then 2 when code < 240 then 3 else 4 end;
        if size = 1 then
            result := result || chr(code);
        else
            begin
                result := result || convert_from(substr(utf8, at + 1, size), 'UTF8');
            exception when untranslatable_character then
                code := code & (127 >> size);
                for following in 1 .. size - 1 loop
                    code := (code << 6) | (get_byte(utf8, at + following) & 63);
                end loop;
                result := result || case code when 8230 then '...' when 8594 then '->'
                                    else '<U+' || upper(lpad(to_hex(code), greatest(4, length(to_hex(code))), '0')) || '>' end;
            end;
        end if;
        at := at + size;
    end loop;
    return result;
end $$;


CREATE FUNCTION tidemark.storable(utf8 bytea) RETURNS text
    LANGUAGE sql STABLE
    RETURN CASE WHEN (getdatabaseencoding() = 'UTF8'::name) THEN convert_from(utf8, 'UTF8'::name) ELSE tidemark.storable_by_character(utf8) END;


COMMENT ON FUNCTION tidemark.storable(utf8 bytea) IS 'UTF-8 as text, with the code of each character that the encoding of this database lacks.';


CREATE FUNCTION tidemark.take_whole_batch(taken bigint, batch_number bigint, stored_time timestamp with time zone, key_hashes bytea[], is_strict boolean) RETURNS TABLE(bus_topic bigint, era integer, is_hashing boolean)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
begin
    perform from tidemark.lanes
    where (partition_id, lane, lane_count, next_batch, next_index) = (taken, 0, 1, batch_number, 0) for update skip locked;
    if not found then
        return;
    end if;
    -- This statement's snapshot is taken after the lock is won. Nearly always it finds no row, and the rest is skipped.
    if exists (select from tidemark.exceptions where partition_id = taken) then
        if exists (select from tidemark.exceptions where partition_id = taken and batch >= batch_number)
            or exists (select from tidemark.exceptions where partition_id = taken and status = 'new')
            or is_strict and exists (select from tidemark.exceptions where partition_id = taken and status <> 'cancelled')
            or exists (select from unnest(key_hashes) wanted (key_hash), lateral (
                           select from tidemark.exceptions e
                           where e.partition_id = taken and e.key_hash = wanted.key_hash and e.status in ('failed', 'retrying', 'held') limit 1) e)
        then
            return;
        end if;
    end if;
    -- The time of storing tells the batch from one that had its number before a restore or a failover.
    return query
        update tidemark.lanes l set next_batch = batch_number + 1, finished = l.finished + b.messages
        from tidemark.batches b, tidemark.partitions p join tidemark.bus_topics t using (bus_id, topic)
        where (l.partition_id, l.lane) = (taken, 0) and (b.partition_id, b.number, b.stored_at) = (taken, batch_number, stored_time) and p.id = taken
        returning t.id, t.hash_era, t.hashing;
end $$;


CREATE TABLE app.buyers (
    id integer NOT NULL,
    ref text
);


CREATE SEQUENCE app.buyers_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE app.buyers_id_seq OWNED BY app.buyers.id;


CREATE TABLE app.calls (
    n bigint NOT NULL,
    consumer text,
    topic text,
    partition integer,
    kafka_offset bigint,
    key text,
    body text
);


ALTER TABLE app.calls ALTER COLUMN n ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME app.calls_n_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE app.deal_lines (
    deal_id integer,
    line integer,
    sku text
);


CREATE TABLE app.deals (
    id integer,
    revision integer,
    stage text,
    total numeric(8,2),
    buyer_id integer,
    opened date,
    weight numeric
);


CREATE TABLE app.idempotency_keys (
    key text
);


CREATE TABLE app.lines (
    order_id integer,
    line integer,
    price numeric
);


CREATE TABLE app.orders (
    id integer NOT NULL,
    state character varying(5),
    paid_at timestamp with time zone
);


CREATE TABLE app.remembered (
    name text NOT NULL,
    value text
);


CREATE TABLE replica.items (
    id bigint NOT NULL,
    name text
);


CREATE TABLE tidemark.alert_outbox (
    id bigint NOT NULL,
    channel text NOT NULL,
    notice jsonb NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    failure jsonb,
    sending_until timestamp with time zone,
    not_before timestamp with time zone
);


ALTER TABLE tidemark.alert_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.alert_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.alert_settings (
    only_row boolean DEFAULT true NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    webhook_url bytea,
    telegram_token bytea,
    telegram_chat text DEFAULT ''::text NOT NULL,
    telegram_api text DEFAULT ''::text NOT NULL,
    console_url text DEFAULT ''::text NOT NULL,
    language text DEFAULT 'en'::text NOT NULL,
    time_lag_limit interval DEFAULT '00:15:00'::interval NOT NULL,
    delay interval DEFAULT '00:01:00'::interval NOT NULL,
    CONSTRAINT alert_settings_only_row_check CHECK (only_row)
);


CREATE TABLE tidemark.alerts (
    id uuid NOT NULL,
    bus_id bigint NOT NULL,
    kind text NOT NULL,
    bus text NOT NULL,
    cause jsonb NOT NULL,
    since timestamp with time zone NOT NULL,
    announced boolean NOT NULL,
    gone_at timestamp with time zone
);


CREATE TABLE tidemark.attempts (
    subject_hash bytea NOT NULL,
    count integer NOT NULL,
    resets_at timestamp with time zone NOT NULL
);


CREATE TABLE tidemark.backfills (
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    requested_at timestamp with time zone DEFAULT now() NOT NULL,
    after_key jsonb,
    queued bigint DEFAULT 0 NOT NULL,
    expected bigint NOT NULL,
    finished_at timestamp with time zone
);


CREATE TABLE tidemark.batches (
    partition_id bigint NOT NULL,
    number bigint NOT NULL,
    consumer_id bigint NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    topic_id uuid NOT NULL,
    replay_mark uuid NOT NULL,
    replay_until bigint NOT NULL,
    preceding bigint NOT NULL,
    segment integer NOT NULL,
    messages integer NOT NULL,
    bytes integer NOT NULL,
    offsets bigint[] NOT NULL,
    produced_at timestamp with time zone[] NOT NULL,
    keys bytea[] NOT NULL,
    bodies bytea[] NOT NULL,
    headers bytea[] NOT NULL
)
PARTITION BY LIST (segment);
ALTER TABLE ONLY tidemark.batches ALTER COLUMN offsets SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches ALTER COLUMN produced_at SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches ALTER COLUMN keys SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches ALTER COLUMN bodies SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches ALTER COLUMN headers SET STATISTICS 0;


CREATE TABLE tidemark.batches_1 (
    partition_id bigint NOT NULL,
    number bigint NOT NULL,
    consumer_id bigint NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    topic_id uuid NOT NULL,
    replay_mark uuid NOT NULL,
    replay_until bigint NOT NULL,
    preceding bigint NOT NULL,
    segment integer NOT NULL,
    messages integer NOT NULL,
    bytes integer NOT NULL,
    offsets bigint[] NOT NULL,
    produced_at timestamp with time zone[] NOT NULL,
    keys bytea[] NOT NULL,
    bodies bytea[] NOT NULL,
    headers bytea[] NOT NULL
);
ALTER TABLE ONLY tidemark.batches_1 ALTER COLUMN offsets SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_1 ALTER COLUMN produced_at SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_1 ALTER COLUMN keys SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_1 ALTER COLUMN bodies SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_1 ALTER COLUMN headers SET STATISTICS 0;


CREATE TABLE tidemark.batches_kept (
    partition_id bigint NOT NULL,
    number bigint NOT NULL,
    consumer_id bigint NOT NULL,
    stored_at timestamp with time zone DEFAULT now() NOT NULL,
    topic_id uuid NOT NULL,
    replay_mark uuid NOT NULL,
    replay_until bigint NOT NULL,
    preceding bigint NOT NULL,
    segment integer NOT NULL,
    messages integer NOT NULL,
    bytes integer NOT NULL,
    offsets bigint[] NOT NULL,
    produced_at timestamp with time zone[] NOT NULL,
    keys bytea[] NOT NULL,
    bodies bytea[] NOT NULL,
    headers bytea[] NOT NULL
);
ALTER TABLE ONLY tidemark.batches_kept ALTER COLUMN offsets SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_kept ALTER COLUMN produced_at SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_kept ALTER COLUMN keys SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_kept ALTER COLUMN bodies SET STATISTICS 0;
ALTER TABLE ONLY tidemark.batches_kept ALTER COLUMN headers SET STATISTICS 0;


CREATE TABLE tidemark.bus_topics (
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    id bigint NOT NULL,
    hashing boolean DEFAULT false NOT NULL,
    hash_era integer DEFAULT 0 NOT NULL
);


ALTER TABLE tidemark.bus_topics ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.bus_topics_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.buses (
    id bigint NOT NULL,
    name text NOT NULL,
    cluster_id bigint NOT NULL,
    group_id text,
    schedule text NOT NULL,
    past_end text NOT NULL,
    publish_positions boolean NOT NULL,
    parameters jsonb NOT NULL,
    started boolean DEFAULT false NOT NULL,
    next_run_at timestamp with time zone,
    paused_by uuid,
    paused_until timestamp with time zone,
    resume_run text,
    resume_worker uuid,
    outsider jsonb,
    time_lag_limit interval,
    CONSTRAINT buses_past_end_check CHECK ((past_end = ANY (ARRAY['end'::text, 'beginning'::text]))),
    CONSTRAINT buses_resume_run_check CHECK ((resume_run = ANY (ARRAY['scheduled'::text, 'once'::text])))
);


ALTER TABLE tidemark.buses ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.buses_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.clusters (
    id bigint NOT NULL,
    name text NOT NULL,
    nodes text[] NOT NULL,
    parameters jsonb NOT NULL
);


ALTER TABLE tidemark.clusters ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.clusters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.consumer_topics (
    consumer_id bigint NOT NULL,
    topic text NOT NULL,
    line integer NOT NULL,
    start text NOT NULL,
    encoding text NOT NULL,
    handler_module text,
    handler_method text,
    rule_set_id bigint,
    format text NOT NULL,
    decode boolean DEFAULT false NOT NULL,
    CONSTRAINT consumer_topics_check CHECK (((handler_module IS NULL) = (handler_method IS NULL))),
    CONSTRAINT consumer_topics_check1 CHECK (((handler_module IS NULL) <> (rule_set_id IS NULL)))
);


CREATE TABLE tidemark.consumers (
    id bigint NOT NULL,
    name text NOT NULL,
    dispatcher_id bigint NOT NULL,
    bus_id bigint NOT NULL,
    wait_timeout_ms integer NOT NULL,
    binary_data boolean NOT NULL,
    idempotent boolean NOT NULL,
    message_order text NOT NULL,
    reading_blocked boolean NOT NULL,
    processing_blocked boolean NOT NULL,
    parameters jsonb NOT NULL,
    retry_for interval DEFAULT '00:00:00'::interval NOT NULL,
    retention interval,
    CONSTRAINT consumers_message_order_check CHECK ((message_order = ANY (ARRAY['partition'::text, 'strict'::text, 'key'::text]))),
    CONSTRAINT consumers_retention_check CHECK ((retention >= '00:00:00'::interval))
);


ALTER TABLE tidemark.consumers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.consumers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.positions (
    period timestamp with time zone DEFAULT date_trunc('hour'::text, now(), 'UTC'::text) NOT NULL,
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    "position" bigint NOT NULL,
    set_at timestamp with time zone DEFAULT now() NOT NULL,
    topic_id uuid,
    leader_epoch integer,
    CONSTRAINT positions_partition_check CHECK ((partition >= 0)),
    CONSTRAINT positions_position_check CHECK (("position" >= 0))
)
WITH (fillfactor='70');


COMMENT ON TABLE tidemark.positions IS 'The next offset to read: a row per partition and hour, of which the greatest period counts. Edit only while the bus is stopped.';


CREATE VIEW tidemark.current_positions AS
 SELECT DISTINCT ON (positions.bus_id, positions.topic, positions.partition) positions.period,
    positions.bus_id,
    positions.topic,
    positions.partition,
    positions."position",
    positions.set_at,
    positions.topic_id,
    positions.leader_epoch
   FROM tidemark.positions
  ORDER BY positions.bus_id DESC, positions.topic DESC, positions.partition DESC, positions.period DESC;


CREATE TABLE tidemark.disk_use (
    only_row boolean DEFAULT true NOT NULL,
    due_at timestamp with time zone NOT NULL,
    figures jsonb,
    CONSTRAINT disk_use_only_row_check CHECK (only_row)
);


CREATE TABLE tidemark.dispatchers (
    id bigint NOT NULL,
    name text NOT NULL,
    transport_threads integer NOT NULL,
    processing_threads integer NOT NULL,
    CONSTRAINT dispatchers_processing_threads_check CHECK (((processing_threads >= 1) AND (processing_threads <= 256))),
    CONSTRAINT dispatchers_transport_threads_check CHECK (((transport_threads >= 1) AND (transport_threads <= 256)))
);


ALTER TABLE tidemark.dispatchers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.dispatchers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.drift (
    rule_set_id bigint NOT NULL,
    table_name text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    objects bigint NOT NULL,
    has_matched boolean NOT NULL,
    is_reported boolean DEFAULT false NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT drift_kind_check CHECK ((kind = ANY (ARRAY['path'::text, 'field'::text])))
);


CREATE TABLE tidemark.exceptions (
    partition_id bigint NOT NULL,
    batch bigint NOT NULL,
    index integer NOT NULL,
    consumer_id bigint NOT NULL,
    status text NOT NULL,
    key_hash bytea,
    share smallint NOT NULL,
    reason text,
    cause text,
    again uuid,
    attempts integer DEFAULT 0 NOT NULL,
    retry_at timestamp with time zone,
    changed_at timestamp with time zone DEFAULT now() NOT NULL,
    reason_code text,
    reason_args jsonb,
    blocker_batch bigint,
    blocker_index integer,
    CONSTRAINT exceptions_status_check CHECK ((status = ANY (ARRAY['new'::text, 'retrying'::text, 'failed'::text, 'held'::text, 'cancelled'::text])))
);


CREATE TABLE tidemark.found_topics (
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    is_late boolean NOT NULL
);


CREATE TABLE tidemark.hashes (
    bus_topic_id bigint NOT NULL,
    processed_at timestamp with time zone DEFAULT now() NOT NULL,
    era integer NOT NULL,
    partition integer NOT NULL,
    topic_id uuid NOT NULL,
    record uuid NOT NULL,
    body_hash bytea NOT NULL,
    key bytea
)
WITH (fillfactor='85');


CREATE TABLE tidemark.lanes (
    partition_id bigint NOT NULL,
    lane smallint NOT NULL,
    lane_count smallint NOT NULL,
    next_batch bigint DEFAULT 1 NOT NULL,
    next_index integer DEFAULT 0 NOT NULL,
    finished bigint DEFAULT 0 NOT NULL,
    reopened bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');


CREATE VIEW tidemark.inbox AS
 SELECT concat_ws('-'::text, b.partition_id, b.number, (m.n - 1)) AS id,
    bus.name AS bus,
    c.name AS consumer,
    p.topic,
    p.partition,
    m.kafka_offset,
    COALESCE(e.status,
        CASE
            WHEN (ROW(b.number, (m.n - 1)) < ROW(l.next_batch, l.next_index)) THEN 'processed'::text
            ELSE 'new'::text
        END) AS status,
    e.reason,
    tidemark.as_text(m.key) AS key,
    m.key AS key_bytes,
    tidemark.as_text(m.body) AS body,
    m.body AS body_bytes,
    (COALESCE(tidemark.as_text(m.headers), '[]'::text))::jsonb AS headers,
    m.produced_at,
    b.stored_at
   FROM ((((((tidemark.batches b
     JOIN tidemark.partitions p ON ((p.id = b.partition_id)))
     JOIN tidemark.buses bus ON ((bus.id = p.bus_id)))
     LEFT JOIN tidemark.consumers c ON ((c.id = b.consumer_id)))
     CROSS JOIN LATERAL UNNEST(b.offsets, b.produced_at, b.keys, b.bodies, b.headers) WITH ORDINALITY m(kafka_offset, produced_at, key, body, headers, n))
     JOIN tidemark.lanes l ON (((l.partition_id = p.id) AND (l.lane = tidemark.lane_of(m.key, l.lane_count)))))
     LEFT JOIN tidemark.exceptions e ON (((e.partition_id = b.partition_id) AND (e.batch = b.number) AND (e.index = (m.n - 1)))));


COMMENT ON VIEW tidemark.inbox IS 'Every stored message as a row. key and body are null where the bytes are not UTF-8 text.';


CREATE TABLE tidemark.installation (
    only_row boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    system_id text NOT NULL,
    database_oid bigint NOT NULL,
    database_name text NOT NULL,
    address text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    is_upgraded boolean NOT NULL,
    is_copy boolean DEFAULT false NOT NULL,
    finding jsonb,
    CONSTRAINT installation_only_row_check CHECK (only_row)
);


CREATE TABLE tidemark.journal (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    level text NOT NULL,
    kind text NOT NULL,
    bus_id bigint,
    author text,
    message text NOT NULL,
    phrase jsonb,
    details jsonb,
    repeats integer DEFAULT 1 NOT NULL,
    acknowledged_at timestamp with time zone,
    former_bus_id bigint,
    CONSTRAINT journal_level_check CHECK ((level = ANY (ARRAY['info'::text, 'warning'::text, 'error'::text])))
);


ALTER TABLE tidemark.journal ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);


ALTER TABLE tidemark.migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME tidemark.migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.module_turns (
    module_id bigint NOT NULL,
    last_turn_at timestamp with time zone,
    paused_until timestamp with time zone,
    paused_for interval DEFAULT '00:00:00'::interval NOT NULL,
    paused_by_status integer DEFAULT 0 NOT NULL
);


CREATE TABLE tidemark.modules (
    id bigint NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    timeout interval NOT NULL,
    headers jsonb NOT NULL,
    rate double precision DEFAULT 0 NOT NULL,
    batch integer DEFAULT 0 NOT NULL,
    success_when jsonb DEFAULT '[]'::jsonb NOT NULL
);


ALTER TABLE tidemark.modules ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.modules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE VIEW tidemark.partition_totals AS
 SELECT p.id,
    p.bus_id,
    p.reader_id,
    p.stored,
    l.finished,
    (p.stored - l.finished) AS backlog
   FROM tidemark.partitions p,
    LATERAL ( SELECT (sum(lanes.finished))::bigint AS finished
           FROM tidemark.lanes
          WHERE (lanes.partition_id = p.id)) l;


ALTER TABLE tidemark.partitions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.partitions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.producer_topics (
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    line integer NOT NULL,
    source_table text NOT NULL,
    body_function text NOT NULL,
    child_tables jsonb NOT NULL,
    skip_received boolean NOT NULL
);


CREATE TABLE tidemark.producers (
    bus_id bigint NOT NULL,
    dispatcher_id bigint NOT NULL,
    delivery text NOT NULL,
    state_topic text NOT NULL,
    blocked boolean NOT NULL,
    identity uuid DEFAULT gen_random_uuid() NOT NULL,
    owner uuid,
    token uuid,
    halt jsonb,
    is_believed boolean DEFAULT false NOT NULL,
    also_finished bigint DEFAULT 0 NOT NULL,
    CONSTRAINT producers_delivery_check CHECK ((delivery = ANY (ARRAY['exactly_once'::text, 'at_least_once'::text])))
);


CREATE TABLE tidemark.queue (
    bus_id bigint NOT NULL,
    id bigint NOT NULL,
    xact xid8 DEFAULT pg_current_xact_id() NOT NULL,
    queued_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    topic text NOT NULL,
    key bytea,
    body bytea,
    headers jsonb,
    row_key jsonb
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');


ALTER TABLE tidemark.queue ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.queue_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.receipts (
    bus_id bigint NOT NULL,
    number bigint NOT NULL,
    nonce uuid NOT NULL,
    sent_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    total bigint NOT NULL,
    marker_offset bigint NOT NULL,
    partitions bigint[],
    offsets bigint[]
);


CREATE TABLE tidemark.rekeyed_rows (
    table_name text NOT NULL,
    new_key bytea NOT NULL,
    row_values jsonb NOT NULL,
    left_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE tidemark.retired_keys (
    id bigint NOT NULL,
    retired_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    mark bytea NOT NULL,
    successor bytea
);


ALTER TABLE tidemark.retired_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.retired_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.rule_sets (
    id bigint NOT NULL,
    name text NOT NULL,
    timezone text NOT NULL,
    objects jsonb NOT NULL,
    conventions jsonb DEFAULT '{}'::jsonb NOT NULL,
    source text DEFAULT ''::text NOT NULL
);


ALTER TABLE tidemark.rule_sets ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.rule_sets_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.run_workers (
    run_id bigint NOT NULL,
    worker_id uuid NOT NULL,
    problems jsonb DEFAULT '[]'::jsonb NOT NULL
);


CREATE TABLE tidemark.runs (
    id bigint NOT NULL,
    bus_id bigint NOT NULL,
    kind text NOT NULL,
    requested_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    stopping boolean DEFAULT false NOT NULL,
    finished_at timestamp with time zone,
    outcome text,
    reason jsonb,
    read_before bigint NOT NULL,
    finished_before bigint NOT NULL,
    read_after bigint,
    finished_after bigint,
    CONSTRAINT runs_kind_check CHECK ((kind = ANY (ARRAY['continuous'::text, 'scheduled'::text, 'once'::text]))),
    CONSTRAINT runs_outcome_check CHECK ((outcome = ANY (ARRAY['completed'::text, 'stopped'::text, 'interrupted'::text, 'failed'::text])))
);


ALTER TABLE tidemark.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.samples (
    bus_id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    lag bigint,
    time_lag interval,
    partial boolean NOT NULL,
    read bigint NOT NULL,
    finished bigint NOT NULL
);


CREATE TABLE tidemark.sealed_batches (
    bus_id bigint NOT NULL,
    number bigint NOT NULL,
    nonce uuid NOT NULL,
    sealed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    is_retry boolean NOT NULL,
    messages integer NOT NULL,
    first_id bigint NOT NULL,
    last_id bigint NOT NULL,
    ids bigint[] NOT NULL,
    queued_at timestamp with time zone[] NOT NULL,
    topics bytea[] NOT NULL,
    keys bytea[] NOT NULL,
    headers bytea[] NOT NULL,
    row_keys bytea[] NOT NULL,
    bodies bytea[] NOT NULL
);


CREATE TABLE tidemark.segments (
    id integer NOT NULL,
    opened_at timestamp with time zone DEFAULT now() NOT NULL,
    closed_at timestamp with time zone
);


CREATE TABLE tidemark.selected (
    selection_id uuid NOT NULL,
    partition_id bigint NOT NULL,
    batch bigint NOT NULL,
    indexes int4multirange NOT NULL
);


CREATE TABLE tidemark.selections (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    made_at timestamp with time zone DEFAULT now() NOT NULL
);


CREATE TABLE tidemark.sessions (
    token_hash bytea NOT NULL,
    user_id bigint,
    expires_at timestamp with time zone NOT NULL
);


CREATE TABLE tidemark.settings (
    only_row boolean DEFAULT true NOT NULL,
    directory_revision bigint DEFAULT 1 NOT NULL,
    backlog_limit bigint DEFAULT 1000000 NOT NULL,
    position_history integer DEFAULT 100 NOT NULL,
    message_retention interval DEFAULT '3 days'::interval NOT NULL,
    hash_retention interval DEFAULT '3 days'::interval NOT NULL,
    journal_retention interval DEFAULT '90 days'::interval NOT NULL,
    confirm_moves boolean DEFAULT false NOT NULL,
    finished_size_limit bigint DEFAULT 0 NOT NULL,
    CONSTRAINT settings_backlog_limit_check CHECK ((backlog_limit > 0)),
    CONSTRAINT settings_finished_size_limit_check CHECK ((finished_size_limit >= 0)),
    CONSTRAINT settings_hash_retention_check CHECK ((hash_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_journal_retention_check CHECK ((journal_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_message_retention_check CHECK ((message_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_only_row_check CHECK (only_row),
    CONSTRAINT settings_position_history_check CHECK ((position_history > 0))
);


CREATE TABLE tidemark.submissions (
    id bytea NOT NULL,
    answer bytea,
    expires_at timestamp with time zone NOT NULL
);


CREATE TABLE tidemark.tokens (
    id bigint NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    token_hash bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    used_at timestamp with time zone,
    CONSTRAINT tokens_role_check CHECK ((role = ANY (ARRAY['viewer'::text, 'operator'::text, 'admin'::text])))
);


ALTER TABLE tidemark.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.topic_samples (
    bus_id bigint NOT NULL,
    topic text NOT NULL,
    at timestamp with time zone NOT NULL,
    lag bigint,
    partial boolean NOT NULL,
    read bigint NOT NULL,
    finished bigint NOT NULL,
    handled bigint NOT NULL,
    read_rate double precision,
    finish_rate double precision,
    still_since timestamp with time zone
)
WITH (fillfactor='50');


CREATE UNLOGGED TABLE tidemark.unrecovered (
    only_row boolean DEFAULT true NOT NULL,
    CONSTRAINT unrecovered_only_row_check CHECK (only_row)
);


CREATE TABLE tidemark.unsent (
    bus_id bigint NOT NULL,
    batch bigint NOT NULL,
    id bigint NOT NULL,
    was_sealed boolean DEFAULT true NOT NULL,
    status text NOT NULL,
    reason jsonb,
    changed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    topic text NOT NULL,
    key_hash bytea,
    key bytea,
    body bytea,
    headers bytea,
    row_key bytea,
    CONSTRAINT unsent_status_check CHECK ((status = ANY (ARRAY['failed'::text, 'held'::text, 'released'::text, 'moved'::text, 'cancelled'::text])))
);


CREATE TABLE tidemark.users (
    id bigint NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    password_hash text NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    signed_in_at timestamp with time zone,
    issuer text DEFAULT ''::text NOT NULL,
    subject text DEFAULT ''::text NOT NULL,
    CONSTRAINT users_role_check CHECK ((role = ANY (ARRAY['viewer'::text, 'operator'::text, 'admin'::text]))),
    CONSTRAINT users_sign_in_one_way CHECK ((((issuer = ''::text) AND (subject = ''::text)) OR ((issuer <> ''::text) AND (subject <> ''::text) AND (password_hash = ''::text))))
);


ALTER TABLE tidemark.users ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME tidemark.users_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


CREATE TABLE tidemark.workers (
    id uuid NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    serves boolean NOT NULL,
    busy jsonb NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    schema_version integer NOT NULL,
    connection_limit integer DEFAULT 0 NOT NULL
);


ALTER TABLE ONLY tidemark.batches ATTACH PARTITION tidemark.batches_1 FOR VALUES IN (1);


ALTER TABLE ONLY tidemark.batches ATTACH PARTITION tidemark.batches_kept FOR VALUES IN (0);


ALTER TABLE ONLY app.buyers ALTER COLUMN id SET DEFAULT nextval('app.buyers_id_seq'::regclass);


INSERT INTO app.buyers VALUES (3, 'ada');


INSERT INTO app.deal_lines VALUES (1, 1, 'a');


INSERT INTO app.deals VALUES (1, 2, 'open', 2.50, 3, '2026-02-01', 1.5);


INSERT INTO app.idempotency_keys VALUES ('9a8c7fabd97f535413d92e26041b6d98');


INSERT INTO app.lines VALUES (1, 1, 2.50);


INSERT INTO app.orders VALUES (1, 'paid', '2023-11-15 03:43:20+05:30');


INSERT INTO app.parcel_items VALUES (1, 'x');


INSERT INTO app.parcels VALUES (1);


INSERT INTO app.remembered VALUES ('token', 'tmk_ZRO5E66BPVLNYYH7ALRHUEKL7G');
INSERT INTO app.remembered VALUES ('id', '000306f1-3ad0-b4d4-0000-000000000007');
INSERT INTO app.remembered VALUES ('marker''s key', '989c87ce-f5a3-4fd9-8d1b-55979152dc75');
INSERT INTO app.remembered VALUES ('marker', '{"producer":"out","batch":1,"nonce":"f4fd969a-ae35-45da-a753-fbbb4ca5d37b","messages":2}');


INSERT INTO replica.items VALUES (1, 'Kettle');


INSERT INTO tidemark.alert_settings VALUES (true, 2, NULL, '\xdde9ef285091382dcd8d7f3ffa53226ab14fae8ca66d5dbcbfb67b00c01ce1543de3f0cc91aeeff68a3b9eeaa7bf', '7', 'http://service.invalid/telegram', 'http://service.invalid/console', 'ru', '00:30:00', '01:00:00');


INSERT INTO tidemark.batches_1 VALUES (1, 1, 1, '2027-01-01 00:17:51.00086+05:30', '82d10967-f4ee-e9c6-4a2e-1a95e5d80e9e', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 2, 352, '{0,1}', '{"2027-01-01 00:17:50.769+05:30","2027-01-01 00:17:50.769+05:30"}', '{"\\x31","\\x31"}', '{"\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d","\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (1, 2, 1, '2027-01-01 00:17:51.019445+05:30', '82d10967-f4ee-e9c6-4a2e-1a95e5d80e9e', '00000000-0000-0000-0000-000000000000', 0, 2, 1, 2, 256, '{2,3}', '{"2027-01-01 00:17:50.769+05:30","2027-01-01 00:17:50.769+05:30"}', '{"\\x32","\\x32"}', '{"\\x7b226964223a322c227374617465223a22746f6f206c6f6e67227d","\\x7b226964223a322c22706169644174223a307d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (3, 1, 2, '2027-01-01 00:17:51.163818+05:30', 'f2de2ca0-9976-8efa-8412-f3c6f8d2289d', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 1, 114, '{0}', '{"2027-01-01 00:17:50.781+05:30"}', '{"\\x6b"}', '{"\\x612072657175657374"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (1, 3, 1, '2027-01-01 00:17:51.687002+05:30', '82d10967-f4ee-e9c6-4a2e-1a95e5d80e9e', '00000000-0000-0000-0000-000000000000', 0, 4, 1, 2, 289, '{4,5}', '{"2027-01-01 00:17:51.487+05:30","2027-01-01 00:17:51.487+05:30"}', '{"\\x31","\\x33"}', '{"\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d","\\x7b226964223a337d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (2, 1, 2, '2027-01-01 00:17:51.876563+05:30', 'cd833fdc-19ca-0599-a9a2-68239a364899', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 1, 193, '{0}', '{"2027-01-01 00:17:51.494+05:30"}', '{NULL}', '{"\\xcff0e8e2e5f2"}', '{"\\x5b7b226b6579223a2261222c2276616c7565223a2231227d2c7b226b6579223a2261222c2276616c7565223a6e756c6c7d5d"}');
INSERT INTO tidemark.batches_1 VALUES (2, 2, 2, '2027-01-01 00:17:52.24498+05:30', 'cd833fdc-19ca-0599-a9a2-68239a364899', '3230ec4a-4aa3-46b2-9846-bfa2b174f8b3', 1, 1, 1, 1, 193, '{0}', '{"2027-01-01 00:17:51.494+05:30"}', '{NULL}', '{"\\xcff0e8e2e5f2"}', '{"\\x5b7b226b6579223a2261222c2276616c7565223a2231227d2c7b226b6579223a2261222c2276616c7565223a6e756c6c7d5d"}');
INSERT INTO tidemark.batches_1 VALUES (10, 1, 5, '2027-01-01 00:17:52.786911+05:30', '3916e318-8a47-bbdb-f556-9a0b3e84c102', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 4, 769, '{0,1,2,3}', '{"2027-01-01 00:17:52.583+05:30","2027-01-01 00:17:52.583+05:30","2027-01-01 00:17:52.583+05:30","2027-01-01 00:17:52.583+05:30"}', '{"\\x31","\\x31","\\x32","\\x32"}', '{"\\x7b2274797065223a227361766564222c227265766973696f6e223a322c2264617461223a7b226964223a312c227374616765223a312c2263656e7473223a3235302c226275796572223a22616461222c226f70656e6564223a2230312e30322e32303236222c22776569676874223a22312c35222c226c696e6573223a5b7b22736b75223a2261227d5d7d7d","\\x7b2274797065223a227361766564222c227265766973696f6e223a312c2264617461223a7b226964223a312c227374616765223a317d7d","\\x7b2274797065223a227361766564222c227265766973696f6e223a312c2264617461223a7b226964223a322c227374616765223a312c2263656e7473223a3130303030303030307d7d","\\x7b2274797065223a227361766564222c227265766973696f6e223a322c2264617461223a7b226964223a322c227374616765223a302c2263656e7473223a3330302c226275796572223a22626f62227d7d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (11, 1, 5, '2027-01-01 00:17:52.846617+05:30', '7f08f233-4974-e023-06d3-400645f1a9b2', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 1, 182, '{0}', '{"2027-01-01 00:17:52.572+05:30"}', '{"\\x7b226964223a317d"}', '{"\\x7b226f70223a2263222c22736f75726365223a7b227461626c65223a226974656d73227d2c226166746572223a7b226964223a312c226e616d65223a224b6574746c65227d7d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (11, 2, 5, '2027-01-01 00:17:53.250035+05:30', '7f08f233-4974-e023-06d3-400645f1a9b2', '00000000-0000-0000-0000-000000000000', 0, 1, 1, 1, 194, '{1}', '{"2027-01-01 00:17:53.101+05:30"}', '{"\\x7b226964223a327d"}', '{"\\x7b226f70223a2263222c22736f75726365223a7b227461626c65223a226974656d73227d2c226166746572223a7b226964223a322c226e616d65223a224d7567222c22636f6c6f7572223a22726564227d7d"}', '{}');
INSERT INTO tidemark.batches_1 VALUES (10, 2, 5, '2027-01-01 00:17:53.26684+05:30', '3916e318-8a47-bbdb-f556-9a0b3e84c102', '00000000-0000-0000-0000-000000000000', 0, 4, 1, 1, 245, '{4}', '{"2027-01-01 00:17:53.106+05:30"}', '{"\\x31"}', '{"\\x7b2274797065223a227361766564222c227265766973696f6e223a332c2264617461223a7b226964223a312c227374616765223a312c2263656e7473223a3237352c226275796572223a22616461222c226f70656e6564223a2230392e30392e32303236222c22776569676874223a22322c35222c226c696e6573223a5b7b22736b75223a2262227d5d7d7d"}', '{}');


INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'notes', 1, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'requests', 3, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 2, true, 1);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (2, 'deals', 4, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (2, 'shop.public.items', 5, false, 0);


INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (1, 'erp', 1, 'erp-group', 'CRON_TZ=Europe/Moscow 0 3 * * *', 'beginning', true, '[{"key": "client.rack", "value": "a"}]', false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (2, 'shop', 1, 'shop', '', 'end', false, '[]', false, NULL, NULL, NULL, NULL, NULL, NULL, '06:00:00');
INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (3, 'resting', 1, 'resting', '', 'end', false, '[]', false, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (4, 'out', 1, NULL, '1h', 'end', false, '[{"key": "compression.type", "value": "zstd"}]', false, NULL, NULL, NULL, NULL, NULL, NULL, '00:00:00');


INSERT INTO tidemark.clusters OVERRIDING SYSTEM VALUE VALUES (1, 'main', '{kafka.invalid:9092}', '[{"key": "client.id", "value": "of-the-cluster"}, {"key": "heartbeat.interval.ms", "value": "200"}]');


INSERT INTO tidemark.consumer_topics VALUES (4, 'stock', 0, 'earliest', 'utf-8', 'site', 'stock', NULL, '', true);
INSERT INTO tidemark.consumer_topics VALUES (1, 'orders', 0, '2020-01-01T00:00:00Z', 'utf-8', NULL, NULL, 1, 'urn:orders/', false);
INSERT INTO tidemark.consumer_topics VALUES (2, 'notes', 0, 'earliest', 'windows-1251', 'app', 'append', NULL, '', false);
INSERT INTO tidemark.consumer_topics VALUES (2, 'requests', 1, 'earliest', 'utf-8', 'warehouse', 'orders/new', NULL, '', false);
INSERT INTO tidemark.consumer_topics VALUES (5, 'shop.public.*', 0, 'earliest', 'utf-8', NULL, NULL, 2, '', false);
INSERT INTO tidemark.consumer_topics VALUES (5, 'deals', 1, 'earliest', 'utf-8', NULL, NULL, 3, '', false);


INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (3, 'resting', 1, 3, 3000, true, false, 'partition', true, true, '[]', '00:00:00', NULL);
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (4, 'paced', 1, 3, 3000, false, false, 'partition', false, false, '[]', '00:00:00', NULL);
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (1, 'sales', 1, 1, 100, false, true, 'key', false, true, '[{"key": "max.poll.records", "value": "2"}]', '00:00:00', NULL);
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (2, 'calls', 1, 1, 3000, false, false, 'strict', false, true, '[]', '00:00:00', NULL);
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (5, 'shop', 2, 2, 100, false, false, 'partition', false, true, '[]', '48:00:00', '876000:00:00');


INSERT INTO tidemark.disk_use VALUES (true, '2027-01-01 00:18:51.312184+05:30', '{"consumers": [{"name": "sales", "hash_bytes": 32768, "inbox_bytes": 861, "finished_bytes": 480}, {"name": "calls", "hash_bytes": 0, "inbox_bytes": 317, "finished_bytes": 0}, {"name": "paced", "hash_bytes": 0, "inbox_bytes": 0, "finished_bytes": 0}, {"name": "resting", "hash_bytes": 0, "inbox_bytes": 0, "finished_bytes": 0}, {"name": "shop", "hash_bytes": 0, "inbox_bytes": 0, "finished_bytes": 0}], "producers": [{"name": "out", "outbox_bytes": 0, "finished_bytes": 0}], "hash_bytes": 32768, "inbox_bytes": 172032, "measured_at": "2026-12-31T18:47:51.299161Z", "outbox_bytes": 106496, "journal_bytes": 172032, "finished_bytes": 480}');


INSERT INTO tidemark.dispatchers OVERRIDING SYSTEM VALUE VALUES (1, 'default', 1, 3);
INSERT INTO tidemark.dispatchers OVERRIDING SYSTEM VALUE VALUES (2, 'second', 2, 4);


INSERT INTO tidemark.drift VALUES (1, 'app.lines', 'path', 'price', 1, true, false, '2027-01-01 00:17:51.23599+05:30');
INSERT INTO tidemark.drift VALUES (1, 'app.orders', 'path', 'id', 1, true, false, '2027-01-01 00:17:51.23599+05:30');
INSERT INTO tidemark.drift VALUES (1, 'app.orders', 'path', 'lines', 1, true, false, '2027-01-01 00:17:51.23599+05:30');
INSERT INTO tidemark.drift VALUES (1, 'app.orders', 'path', 'paidAt', 1, true, false, '2027-01-01 00:17:51.23599+05:30');
INSERT INTO tidemark.drift VALUES (1, 'app.orders', 'path', 'state', 1, true, false, '2027-01-01 00:17:51.23599+05:30');
INSERT INTO tidemark.drift VALUES (3, 'app.deals', 'path', '../revision', 1, true, false, '2027-01-01 00:17:52.965364+05:30');
INSERT INTO tidemark.drift VALUES (3, 'app.deals', 'path', 'buyer', 1, true, false, '2027-01-01 00:17:52.965364+05:30');
INSERT INTO tidemark.drift VALUES (3, 'app.deals', 'path', 'cents', 1, true, false, '2027-01-01 00:17:52.965364+05:30');
INSERT INTO tidemark.drift VALUES (3, 'app.deals', 'path', 'lines', 1, true, false, '2027-01-01 00:17:52.965364+05:30');
INSERT INTO tidemark.drift VALUES (3, 'app.deals', 'path', 'stage', 1, true, false, '2027-01-01 00:17:52.965364+05:30');


INSERT INTO tidemark.exceptions VALUES (1, 1, 1, 1, 'cancelled', '\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b', 43, 'Message already processed', NULL, NULL, 0, NULL, '2027-01-01 00:17:51.134341+05:30', 'repeat', NULL, NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (1, 2, 0, 1, 'failed', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'field state does not fit column state (character varying(5)): value too long for type character varying(5); the value is too long', 'field state does not fit column state (character varying(5)): value too long for type character varying(5)', NULL, 1, NULL, '2027-01-01 00:17:51.143481+05:30', 'misfit', '[{"literal": "state"}, {"literal": "state"}, {"literal": "character varying(5)"}, {"literal": "value too long for type character varying(5)"}, {"literal": "too long"}]', NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (1, 2, 1, 1, 'held', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'Held behind message 1-2-0', NULL, NULL, 0, NULL, '2027-01-01 00:17:51.143481+05:30', 'held', NULL, 2, 0);
INSERT INTO tidemark.exceptions VALUES (3, 1, 0, 2, 'failed', '\x8254c329a92850f6d539dd376f4816ee2764517da5e0235514af433164480d7a', 2, 'HTTP 400 from http://service.invalid/hs/orders/new: you sent ********', 'HTTP 400 from http://service.invalid/hs/orders/new: you sent ********', NULL, 1, NULL, '2027-01-01 00:17:51.171201+05:30', 'http_status', '[{"literal": "400"}, {"literal": "http://service.invalid/hs/orders/new"}, {"literal": "you sent ********"}]', NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (2, 1, 0, 2, 'cancelled', NULL, 0, 'A reset reads this offset again', NULL, NULL, 0, NULL, '2027-01-01 00:17:52.092513+05:30', 'rewound', NULL, NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (10, 1, 1, 5, 'cancelled', '\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b', 43, 'The message is stale: the row in app.deals has a newer revision', NULL, NULL, 0, NULL, '2027-01-01 00:17:52.880798+05:30', 'stale', '[{"literal": "app.deals"}, {"literal": "revision"}]', NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (10, 1, 2, 5, 'failed', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'numeric field overflow
A field with precision 8, scale 2 must round to an absolute value less than 10^6.', 'numeric field overflow', NULL, 1, NULL, '2027-01-01 00:17:52.880798+05:30', 'database', '[{"literal": "numeric field overflow"}, {"literal": "A field with precision 8, scale 2 must round to an absolute value less than 10^6."}]', NULL, NULL);
INSERT INTO tidemark.exceptions VALUES (10, 1, 3, 5, 'held', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'Held behind message 10-1-2', NULL, NULL, 0, NULL, '2027-01-01 00:17:52.880798+05:30', 'held', NULL, 1, 2);


INSERT INTO tidemark.found_topics VALUES (2, 'shop.public.items', false);
INSERT INTO tidemark.found_topics VALUES (2, 'shop.public.*', false);


INSERT INTO tidemark.hashes VALUES (2, '2027-01-01 00:17:51.134341+05:30', 1, 0, '82d10967-f4ee-e9c6-4a2e-1a95e5d80e9e', '6b86b273-ff34-fce1-9d6b-804eff5a3f57', '\x5fb52279eb9a53fe6e6521b017fe0d1e7b337d15dc673d9573a7d95c4f5e0ef2', '\x31');


INSERT INTO tidemark.installation VALUES (true, 'b00911f7-c1cd-4c79-ba97-04add7a9334e', '7725541796842196798', 16388, 't2ofmvj56th', '127.0.0.1:37975', '2027-01-01 00:17:49.85224+05:30', false, false, NULL);


INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-01 00:17:50.582694+05:30', 'info', 'change', NULL, 'admin@host', 'Created: cluster main', '{"args": [{"args": [{"literal": "main"}], "format": "cluster %v"}], "format": "Created: %v"}', '{"fields": [{"after": "main", "field": "name", "before": ""}, {"after": "kafka.invalid:9092", "field": "nodes", "before": ""}, {"after": "of-the-cluster", "field": "parameter client.id", "before": ""}, {"after": "200", "field": "parameter heartbeat.interval.ms", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (2, '2027-01-01 00:17:50.58362+05:30', 'info', 'change', 1, 'admin@host', 'Created: bus erp', '{"args": [{"args": [{"literal": "erp"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "erp", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "CRON_TZ=Europe/Moscow 0 3 * * *", "field": "schedule", "before": ""}, {"after": "beginning", "field": "past_end", "before": ""}, {"after": "true", "field": "publish_positions", "before": ""}, {"after": "a", "field": "parameter client.rack", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (3, '2027-01-01 00:17:50.584297+05:30', 'info', 'change', 2, 'admin@host', 'Created: bus shop', '{"args": [{"args": [{"literal": "shop"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "shop", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "shop", "field": "group_id", "before": ""}, {"after": "end", "field": "past_end", "before": ""}, {"after": "false", "field": "publish_positions", "before": ""}, {"after": "6h", "field": "time_lag_limit", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (4, '2027-01-01 00:17:50.584728+05:30', 'info', 'change', 3, 'admin@host', 'Created: bus resting', '{"args": [{"args": [{"literal": "resting"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "resting", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "resting", "field": "group_id", "before": ""}, {"after": "end", "field": "past_end", "before": ""}, {"after": "false", "field": "publish_positions", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (5, '2027-01-01 00:17:50.585147+05:30', 'info', 'change', NULL, 'admin@host', 'Created: rule set orders', '{"args": [{"args": [{"literal": "orders"}], "format": "rule set %v"}], "format": "Created: %v"}', '{"fields": [{"after": "orders", "field": "name", "before": ""}, {"after": "Europe/Moscow", "field": "timezone", "before": ""}, {"after": "{table: app.orders, key: [id], mode: patch, delete_when: gone, columns: {id: id, paid_at: {path: paidAt, epoch: ms}, state: {path: state, default: new, map: {Да: paid}}}, rows: [{path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, price: price}}]}", "field": "object 1", "before": ""}, {"after": "{type: Справочник.Склады, table: app.orders, key: [id], deletion_type: СкладСсылка}", "field": "object 2", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (6, '2027-01-01 00:17:50.585424+05:30', 'info', 'change', NULL, 'admin@host', 'Created: rule set mirror', '{"args": [{"args": [{"literal": "mirror"}], "format": "rule set %v"}], "format": "Created: %v"}', '{"fields": [{"after": "mirror", "field": "name", "before": ""}, {"after": "debezium", "field": "envelope", "before": ""}, {"after": "{table: \"replica.*\", create: true}", "field": "object 1", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (7, '2027-01-01 00:17:50.585611+05:30', 'info', 'change', NULL, 'admin@host', 'Created: rule set deals', '{"args": [{"args": [{"literal": "deals"}], "format": "rule set %v"}], "format": "Created: %v"}', '{"fields": [{"after": "deals", "field": "name", "before": ""}, {"after": "text", "field": "key_format", "before": ""}, {"after": "keep", "field": "empty_values", "before": ""}, {"after": ",", "field": "decimal", "before": ""}, {"after": "dmy", "field": "date_order", "before": ""}, {"after": "{when: {type: [saved, removed]}, root: data, table: app.deals, key: [id], merge: true, version: revision, insert_only: [opened], delete_when: {\"../type\": removed}, on_tombstone: delete, match_rest: true, columns: {buyer_id: {path: buyer, lookup: {table: app.buyers, by: ref, take: id, missing: create}}, revision: {path: \"../revision\", required: true}, stage: {path: stage, map: {\"0\": null, \"1\": open}, unmapped: fail}, total: {path: cents, sql: \"value::numeric / 100\"}}, rows: [{path: lines, table: app.deal_lines, parent: {deal_id: id}, match_rest: true, columns: {line: $index}}]}", "field": "object 1", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (8, '2027-01-01 00:17:50.585811+05:30', 'info', 'change', NULL, 'admin@host', 'Created: module site', '{"args": [{"args": [{"literal": "site"}], "format": "module %v"}], "format": "Created: %v"}', '{"fields": [{"after": "site", "field": "name", "before": ""}, {"after": "http://service.invalid/site", "field": "url", "before": ""}, {"after": "30s", "field": "timeout", "before": ""}, {"after": "2.5", "field": "rate", "before": ""}, {"after": "10", "field": "batch", "before": ""}, {"after": "{status: [ok, duplicate], error: null}", "field": "success_when", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (9, '2027-01-01 00:17:50.585961+05:30', 'info', 'change', NULL, 'admin@host', 'Created: module warehouse', '{"args": [{"args": [{"literal": "warehouse"}], "format": "module %v"}], "format": "Created: %v"}', '{"fields": [{"after": "warehouse", "field": "name", "before": ""}, {"after": "http://service.invalid/hs", "field": "url", "before": ""}, {"after": "20s", "field": "timeout", "before": ""}, {"after": "text/plain", "field": "header Accept", "before": ""}, {"after": "********", "field": "header Authorization", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (10, '2027-01-01 00:17:50.586091+05:30', 'info', 'change', NULL, 'admin@host', 'Created: dispatcher default', '{"args": [{"args": [{"literal": "default"}], "format": "dispatcher %v"}], "format": "Created: %v"}', '{"fields": [{"after": "default", "field": "name", "before": ""}, {"after": "1", "field": "transport_threads", "before": ""}, {"after": "3", "field": "processing_threads", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (11, '2027-01-01 00:17:50.586212+05:30', 'info', 'change', NULL, 'admin@host', 'Created: dispatcher second', '{"args": [{"args": [{"literal": "second"}], "format": "dispatcher %v"}], "format": "Created: %v"}', '{"fields": [{"after": "second", "field": "name", "before": ""}, {"after": "2", "field": "transport_threads", "before": ""}, {"after": "4", "field": "processing_threads", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (21, '2027-01-01 00:17:50.891028+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (22, '2027-01-01 00:17:51.262349+05:30', 'info', 'run', 1, NULL, 'Run completed: 5 read, 2 processed', '{"args": [{"format": "completed"}, {"literal": "5"}, {"literal": "2"}], "format": "Run %v: %v read, %v processed"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (23, '2027-01-01 00:17:51.411644+05:30', 'info', 'change', 1, 'admin@host', 'Changed: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (12, '2027-01-01 00:17:50.586335+05:30', 'info', 'change', 1, 'admin@host', 'Created: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "sales", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "true", "field": "idempotent", "before": ""}, {"after": "key", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "2", "field": "parameter max.poll.records", "before": ""}, {"after": "rules orders, format urn:orders/, start 2020-01-01T00:00:00Z, encoding utf-8", "field": "topic orders", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (13, '2027-01-01 00:17:50.586979+05:30', 'info', 'change', 1, 'admin@host', 'Created: consumer calls', '{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "calls", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "3000", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "strict", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "handler app.append, start earliest, encoding windows-1251", "field": "topic notes", "before": ""}, {"after": "handler warehouse.orders/new, start earliest, encoding utf-8", "field": "topic requests", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (14, '2027-01-01 00:17:50.587231+05:30', 'info', 'change', 3, 'admin@host', 'Created: consumer resting', '{"args": [{"args": [{"literal": "resting"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "resting", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "resting", "field": "group_id", "before": ""}, {"after": "3000", "field": "wait_timeout_ms", "before": ""}, {"after": "true", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "partition", "field": "order", "before": ""}, {"after": "true", "field": "reading_blocked", "before": ""}, {"after": "true", "field": "processing_blocked", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (15, '2027-01-01 00:17:50.587485+05:30', 'info', 'change', 3, 'admin@host', 'Created: consumer paced', '{"args": [{"args": [{"literal": "paced"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "paced", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "resting", "field": "group_id", "before": ""}, {"after": "3000", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "partition", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "handler site.stock, decoded, start earliest, encoding utf-8", "field": "topic stock", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (16, '2027-01-01 00:17:50.587652+05:30', 'info', 'change', 2, 'admin@host', 'Created: consumer shop', '{"args": [{"args": [{"literal": "shop"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "shop", "field": "name", "before": ""}, {"after": "second", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "shop", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "partition", "field": "order", "before": ""}, {"after": "48h", "field": "retry_for", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "36500d", "field": "retention", "before": ""}, {"after": "rules mirror, start earliest, encoding utf-8", "field": "topic shop.public.*", "before": ""}, {"after": "rules deals, start earliest, encoding utf-8", "field": "topic deals", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (17, '2027-01-01 00:17:50.587781+05:30', 'info', 'change', 4, 'admin@host', 'Created: producer out', '{"args": [{"args": [{"literal": "out"}], "format": "producer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "out", "field": "name", "before": ""}, {"after": "second", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "1h", "field": "schedule", "before": ""}, {"after": "exactly_once", "field": "delivery", "before": ""}, {"after": "markers", "field": "state_topic", "before": ""}, {"after": "false", "field": "sending_blocked", "before": ""}, {"after": "off", "field": "time_lag_limit", "before": ""}, {"after": "zstd", "field": "parameter compression.type", "before": ""}, {"after": "tidemark.send", "field": "topic events.*", "before": ""}, {"after": "table app.parcels, body app.parcel_json, also app.parcel_items (parcel_id), skip_received", "field": "topic parcels", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (18, '2027-01-01 00:17:50.587896+05:30', 'info', 'change', NULL, 'admin@host', 'Changed: settings', '{"args": [{"format": "settings"}], "format": "Changed: %v"}', '{"fields": [{"after": "5000", "field": "backlog_limit", "before": "1000000"}, {"after": "50", "field": "position_history", "before": "100"}, {"after": "20GiB", "field": "finished_size_limit", "before": "0"}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (19, '2027-01-01 00:17:50.587991+05:30', 'info', 'change', NULL, 'admin@host', 'Changed: alerts', '{"args": [{"format": "alerts"}], "format": "Changed: %v"}', '{"fields": [{"after": "********", "field": "telegram_token", "before": ""}, {"after": "7", "field": "telegram_chat", "before": ""}, {"after": "http://service.invalid/telegram", "field": "telegram_api", "before": ""}, {"after": "http://service.invalid/console", "field": "console_url", "before": ""}, {"after": "ru", "field": "language", "before": "en"}, {"after": "30m", "field": "time_lag_limit", "before": "15m"}, {"after": "1h", "field": "delay", "before": "1m"}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (20, '2027-01-01 00:17:50.763855+05:30', 'info', 'access', NULL, 'admin@host', 'Created: user operator', '{"args": [{"args": [{"literal": "operator"}], "format": "user %v"}], "format": "Created: %v"}', '{"fields": [{"after": "operator", "field": "name", "before": ""}, {"after": "operator", "field": "role", "before": ""}, {"after": "********", "field": "password", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (24, '2027-01-01 00:17:51.485863+05:30', 'info', 'change', 1, 'admin@host', 'Changed: consumer calls', '{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (25, '2027-01-01 00:17:51.617701+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (26, '2027-01-01 00:17:51.958458+05:30', 'info', 'run', 1, NULL, 'Run completed: 3 read, 0 processed; left out: consumer calls has processing blocked; consumer sales has processing blocked', '{"args": [{"args": [{"format": "completed"}, {"literal": "3"}, {"literal": "0"}], "format": "Run %v: %v read, %v processed"}, {"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}], "format": "%v; %v"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (27, '2027-01-01 00:17:52.110815+05:30', 'info', 'reset', 1, 'admin@host', 'Positions reset: notes:0 1 → 0', '{"args": [{"literal": "notes:0 1 → 0"}], "format": "Positions reset: %v"}', '{"moves": [{"to": 0, "from": 1, "topic": "notes", "partition": 0}], "messages": [{"count": 1, "topic": "notes", "offsets": "{[0,1)}", "partition": 0}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (28, '2027-01-01 00:17:52.184384+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (29, '2027-01-01 00:17:52.468061+05:30', 'info', 'run', 1, NULL, 'Run completed: 1 read, 0 processed; left out: consumer calls has processing blocked; consumer sales has processing blocked', '{"args": [{"args": [{"format": "completed"}, {"literal": "1"}, {"literal": "0"}], "format": "Run %v: %v read, %v processed"}, {"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}], "format": "%v; %v"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (30, '2027-01-01 00:17:52.56677+05:30', 'info', 'access', NULL, 'admin@host', 'Created: token viewer', '{"args": [{"args": [{"literal": "viewer"}], "format": "token %v"}], "format": "Created: %v"}', '{"fields": [{"after": "viewer", "field": "role", "before": ""}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (31, '2027-01-01 00:17:52.696141+05:30', 'info', 'change', 2, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (32, '2027-01-01 00:17:52.88001+05:30', 'info', 'change', 2, NULL, 'Consumer shop has changed a table for topic shop.public.items: create table replica.items ("id" bigint, "name" text, primary key ("id"))', '{"args": [{"literal": "shop"}, {"literal": "shop.public.items"}, {"literal": "create table replica.items (\"id\" bigint, \"name\" text, primary key (\"id\"))"}], "format": "Consumer %v has changed a table for topic %v: %v"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (33, '2027-01-01 00:17:52.981051+05:30', 'info', 'run', 2, NULL, 'Run completed: 5 read, 3 processed', '{"args": [{"format": "completed"}, {"literal": "5"}, {"literal": "3"}], "format": "Run %v: %v read, %v processed"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (34, '2027-01-01 00:17:53.101035+05:30', 'info', 'change', 2, 'admin@host', 'Changed: consumer shop', '{"args": [{"args": [{"literal": "shop"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (35, '2027-01-01 00:17:53.186784+05:30', 'info', 'change', 2, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (36, '2027-01-01 00:17:53.314335+05:30', 'info', 'run', 2, NULL, 'Run completed: 2 read, 0 processed; left out: consumer shop has processing blocked', '{"args": [{"args": [{"format": "completed"}, {"literal": "2"}, {"literal": "0"}], "format": "Run %v: %v read, %v processed"}, {"args": [{"args": [{"literal": "shop"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}], "format": "%v; %v"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (37, '2027-01-01 00:17:53.465097+05:30', 'info', 'change', 4, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (38, '2027-01-01 00:17:53.678837+05:30', 'info', 'run', 4, NULL, 'Run completed: 2 sent', '{"args": [{"format": "completed"}, {"literal": "2"}], "format": "Run %v: %v sent"}', '{}', 1, NULL, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (39, '2027-01-01 00:17:53.76377+05:30', 'info', 'outbox', 4, 'admin@host', 'Outgoing messages skipped: 1', '{"args": [{"literal": "1"}], "format": "Outgoing messages skipped: %v"}', '{}', 1, NULL, NULL);


INSERT INTO tidemark.lanes VALUES (1, 0, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 3, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 6, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 9, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 12, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 15, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 18, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 21, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 24, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 27, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 30, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 33, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 36, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 39, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 42, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 45, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 48, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 51, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 2, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 5, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 8, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 11, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 14, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 17, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 20, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 23, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 26, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 29, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 32, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 35, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 38, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 41, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 44, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 47, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 50, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 1, 64, 3, 0, 2, 0);
INSERT INTO tidemark.lanes VALUES (1, 4, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 7, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 10, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 13, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 16, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 19, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 22, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 25, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 28, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 31, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 34, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 37, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 40, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 43, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 46, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 49, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 54, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 57, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 60, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 63, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 53, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 56, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 59, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 62, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 52, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 55, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 58, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 61, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 0, 1, 2, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 0, 1, 2, 0, 1, 0);
INSERT INTO tidemark.lanes VALUES (11, 0, 1, 2, 0, 1, 0);
INSERT INTO tidemark.lanes VALUES (10, 0, 1, 2, 0, 2, 0);


INSERT INTO tidemark.migrations VALUES (1, 0, true, '2027-01-01 00:17:50.097236');
INSERT INTO tidemark.migrations VALUES (2, 1, true, '2027-01-01 00:17:50.106612');
INSERT INTO tidemark.migrations VALUES (3, 2, true, '2027-01-01 00:17:50.133627');
INSERT INTO tidemark.migrations VALUES (4, 3, true, '2027-01-01 00:17:50.147008');
INSERT INTO tidemark.migrations VALUES (5, 4, true, '2027-01-01 00:17:50.159779');
INSERT INTO tidemark.migrations VALUES (6, 5, true, '2027-01-01 00:17:50.182714');
INSERT INTO tidemark.migrations VALUES (7, 6, true, '2027-01-01 00:17:50.189313');
INSERT INTO tidemark.migrations VALUES (8, 7, true, '2027-01-01 00:17:50.195497');
INSERT INTO tidemark.migrations VALUES (9, 8, true, '2027-01-01 00:17:50.197728');
INSERT INTO tidemark.migrations VALUES (10, 9, true, '2027-01-01 00:17:50.201397');
INSERT INTO tidemark.migrations VALUES (11, 10, true, '2027-01-01 00:17:50.211197');
INSERT INTO tidemark.migrations VALUES (12, 11, true, '2027-01-01 00:17:50.215187');
INSERT INTO tidemark.migrations VALUES (13, 12, true, '2027-01-01 00:17:50.216148');
INSERT INTO tidemark.migrations VALUES (14, 13, true, '2027-01-01 00:17:50.216769');
INSERT INTO tidemark.migrations VALUES (15, 14, true, '2027-01-01 00:17:50.219214');
INSERT INTO tidemark.migrations VALUES (16, 15, true, '2027-01-01 00:17:50.223007');
INSERT INTO tidemark.migrations VALUES (17, 16, true, '2027-01-01 00:17:50.22823');
INSERT INTO tidemark.migrations VALUES (18, 17, true, '2027-01-01 00:17:50.25081');
INSERT INTO tidemark.migrations VALUES (19, 18, true, '2027-01-01 00:17:50.258101');
INSERT INTO tidemark.migrations VALUES (20, 19, true, '2027-01-01 00:17:50.262771');
INSERT INTO tidemark.migrations VALUES (21, 20, true, '2027-01-01 00:17:50.264647');
INSERT INTO tidemark.migrations VALUES (22, 21, true, '2027-01-01 00:17:50.26788');
INSERT INTO tidemark.migrations VALUES (23, 22, true, '2027-01-01 00:17:50.275001');
INSERT INTO tidemark.migrations VALUES (24, 23, true, '2027-01-01 00:17:50.277157');
INSERT INTO tidemark.migrations VALUES (25, 24, true, '2027-01-01 00:17:50.283006');


INSERT INTO tidemark.modules OVERRIDING SYSTEM VALUE VALUES (1, 'site', 'http://service.invalid/site', '00:00:30', '[]', 2.5, 10, '[{"path": "status", "values": ["ok", "duplicate"]}, {"path": "error", "values": [null]}]');
INSERT INTO tidemark.modules OVERRIDING SYSTEM VALUE VALUES (2, 'warehouse', 'http://service.invalid/hs', '00:00:20', '[{"key": "Accept", "value": "text/plain", "header": true}, {"key": "Authorization", "header": true, "sealed": "CQsaIYAgtXCEra+1BHg1McY0zQ8jjsIabRI/Bt+wiJ15seIkaJkj8sE="}]', 0, 0, '[]');


INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (10, 2, 'deals', 0, NULL, 5, 2, 5, 0, '00000000-0000-0000-0000-000000000000', 0, 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (11, 2, 'shop.public.items', 0, NULL, 5, 2, 2, 0, '00000000-0000-0000-0000-000000000000', 0, 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (1, 1, 'orders', 0, NULL, 1, 3, 6, 0, '00000000-0000-0000-0000-000000000000', 0, 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (2, 1, 'notes', 0, NULL, 2, 2, 2, 0, '3230ec4a-4aa3-46b2-9846-bfa2b174f8b3', 1, 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (3, 1, 'requests', 0, NULL, 2, 1, 1, 0, '00000000-0000-0000-0000-000000000000', 0, 0);


INSERT INTO tidemark.positions VALUES ('2026-12-31 23:30:00+05:30', 1, 'requests', 0, 1, '2027-01-01 00:17:51.169866+05:30', 'f2de2ca0-9976-8efa-8412-f3c6f8d2289d', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 23:30:00+05:30', 1, 'orders', 0, 6, '2027-01-01 00:17:51.692901+05:30', '82d10967-f4ee-e9c6-4a2e-1a95e5d80e9e', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 23:30:00+05:30', 1, 'notes', 0, 1, '2027-01-01 00:17:52.255184+05:30', 'cd833fdc-19ca-0599-a9a2-68239a364899', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 23:30:00+05:30', 2, 'shop.public.items', 0, 2, '2027-01-01 00:17:53.25743+05:30', '7f08f233-4974-e023-06d3-400645f1a9b2', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 23:30:00+05:30', 2, 'deals', 0, 5, '2027-01-01 00:17:53.267736+05:30', '3916e318-8a47-bbdb-f556-9a0b3e84c102', 0);


INSERT INTO tidemark.producer_topics VALUES (4, 'events.*', 0, '', '', '[]', false);
INSERT INTO tidemark.producer_topics VALUES (4, 'parcels', 1, 'app.parcels', 'app.parcel_json', '[{"table": "app.parcel_items", "columns": ["parcel_id"]}]', true);


INSERT INTO tidemark.producers VALUES (4, 2, 'exactly_once', 'markers', false, '989c87ce-f5a3-4fd9-8d1b-55979152dc75', 'cecdee8f-22d0-3663-0cf1-118cb379ebca', NULL, NULL, false, 1);


INSERT INTO tidemark.queue OVERRIDING SYSTEM VALUE VALUES (4, 6, '1019', '2027-01-01 00:17:53.769676+05:30', 'parcels', NULL, NULL, NULL, '{"id": 1}');
INSERT INTO tidemark.queue OVERRIDING SYSTEM VALUE VALUES (4, 7, '1020', '2027-01-01 00:17:53.773268+05:30', 'events.paid', '\x64', '\x717565756564', '[{"key": "trace", "value": "7"}]', NULL);


INSERT INTO tidemark.receipts VALUES (4, 1, 'f4fd969a-ae35-45da-a753-fbbb4ca5d37b', '2027-01-01 00:17:53.66446+05:30', 2, 4, '{0,0,0,0,0}', '{2,2,0,0,0}');


INSERT INTO tidemark.rule_sets OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 'Europe/Moscow', '[{"key": ["id"], "mode": "patch", "rows": [{"path": "lines", "table": "app.lines", "parent": [{"column": "order_id", "parent": "id"}], "columns": [{"path": "$index", "column": "line"}, {"path": "price", "column": "price"}]}], "table": "app.orders", "columns": [{"path": "id", "column": "id"}, {"path": "paidAt", "epoch": "ms", "column": "paid_at"}, {"map": {"Да": "paid"}, "path": "state", "column": "state", "default": "new"}], "delete_when": "gone"}, {"key": ["id"], "type": "Справочник.Склады", "table": "app.orders", "deletion_type": "СкладСсылка"}]', '{}', '');
INSERT INTO tidemark.rule_sets OVERRIDING SYSTEM VALUE VALUES (2, 'mirror', '', '[{"table": "replica.*", "create": true}]', '{"envelope": "debezium"}', '');
INSERT INTO tidemark.rule_sets OVERRIDING SYSTEM VALUE VALUES (3, 'deals', '', '[{"key": ["id"], "root": "data", "rows": [{"path": "lines", "table": "app.deal_lines", "parent": [{"column": "deal_id", "parent": "id"}], "columns": [{"path": "$index", "column": "line"}], "match_rest": true}], "when": [{"path": "type", "values": ["saved", "removed"]}], "merge": true, "table": "app.deals", "columns": [{"path": "buyer", "column": "buyer_id", "lookup": {"by": "ref", "take": "id", "table": "app.buyers", "missing": "create"}}, {"path": "../revision", "column": "revision", "required": true}, {"map": {"0": null, "1": "open"}, "path": "stage", "column": "stage", "unmapped": "fail"}, {"sql": "value::numeric / 100", "path": "cents", "column": "total"}], "version": "revision", "delete_if": [{"path": "../type", "values": ["removed"]}], "match_rest": true, "insert_only": ["opened"], "on_tombstone": "delete"}]', '{"decimal": ",", "date_order": "dmy", "key_format": "text", "empty_values": "keep"}', '');


INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'once', '2027-01-01 00:17:50.886704+05:30', '2027-01-01 00:17:50.886704+05:30', false, '2027-01-01 00:17:51.250754+05:30', 'completed', '{}', 0, 0, 5, 2);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 'once', '2027-01-01 00:17:51.61431+05:30', '2027-01-01 00:17:51.61431+05:30', false, '2027-01-01 00:17:51.943677+05:30', 'completed', '{"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}', 5, 2, 8, 2);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (3, 1, 'once', '2027-01-01 00:17:52.181301+05:30', '2027-01-01 00:17:52.181301+05:30', false, '2027-01-01 00:17:52.461952+05:30', 'completed', '{"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}', 8, 3, 9, 3);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (4, 2, 'once', '2027-01-01 00:17:52.689893+05:30', '2027-01-01 00:17:52.689893+05:30', false, '2027-01-01 00:17:52.972828+05:30', 'completed', '{}', 0, 0, 5, 3);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (5, 2, 'once', '2027-01-01 00:17:53.181583+05:30', '2027-01-01 00:17:53.181583+05:30', false, '2027-01-01 00:17:53.308789+05:30', 'completed', '{"args": [{"args": [{"literal": "shop"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}', 5, 3, 7, 3);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (6, 4, 'once', '2027-01-01 00:17:53.461581+05:30', '2027-01-01 00:17:53.461581+05:30', false, '2027-01-01 00:17:53.669862+05:30', 'completed', '{}', 0, 0, 0, 2);


INSERT INTO tidemark.sealed_batches VALUES (4, 1, 'f4fd969a-ae35-45da-a753-fbbb4ca5d37b', '2027-01-01 00:17:53.601811+05:30', false, 5, 1, 5, '{1,2,3,4,5}', '{"2027-01-01 00:17:53.348311+05:30","2027-01-01 00:17:53.350405+05:30","2027-01-01 00:17:53.360509+05:30","2027-01-01 00:17:53.366083+05:30","2027-01-01 00:17:53.366888+05:30"}', '{"\\x70617263656c73","\\x6576656e74732e70616964","\\x6576656e74732e736d616c6c","\\x6576656e74732e736d616c6c","\\x6576656e74732e736d616c6c"}', '{"\\x31","\\x61","\\x62","\\x62","\\x63"}', '{}', '{"\\x7b226964223a20317d"}', '{"\\x656d707479","\\x73656e74","\\x63346361343233386130623932333832306463633530396136663735383439626338316537323864396434633266363336663036376638396363313438363263656363626338376534623563653266653238333038666439663261376261663361383766663637396132663365373164393138316136376237353432313232636534646133623766626263653233343564373737326230363734613331386435313637393039316335613838306661663666623565363038376562316232646338663134653435666365656131363761356133366465646434626561323534336339663066383935666239386162393135396635316664303239376532333664343563343863636532653264376662646561316166633531633763366164323664336439343436383032613434323539373535643338653664313633653832303635313262643433643963616136653032633939306230613832363532646361633230616434643736666539373735396161323761306339396266663637313063353163653431306331323461313065306462356534623937666332616633396161623332333839323262636332356136663630366562353235666664633536396266333163376666303632393336613936643363386264316638663266663363373464393762303165616532353765343461613964356261646539376261663730656664663265633962303836303739373935633434323633366235356662366634393232663435353638313631613863646634616432323939663664323331663065336461643939393038333435663734333966386666616264666663343938663133373038323130313934633437353638376265363130366133623834336335396463303438653838353032343362653830373961356337346430373962366437363764326638656435643231613434623065353838363638306362393337363933636663373438303439653435643837623863376438623961616364316666316465373734303035663864613133663432393433383831633635356638653239366130363761333735363333373064656430356635613362663365633465373332636564333436336430366465306361396131356236313533363737303265373466313065303332376164383638643133386632623466646436663033336537356666303964643630316262653639663335313033393135323138393665613961623162616130656662396531393039343434306333313765323162333431373363623338663037663839646462656263326163393132383330336663313661353332306661343735353330643935383363333466643335366566353633363464336630663439356236616239646366386433623563366530623031313832626530633563646364353037326262313836346364656534643364366565333639383533646637363666613434653165643066663631336635363362643163333833636433306237633239386162353032393361646665636237623138313963613134653765613633323861343265306562313364353835653463323261356266633965303739363466386464646562393566633538346364393635646135373731626365393365323030633336663763643964666430653564656161643637643861623466346331306266323261613335336532373837393133336364363435393230653339356665646164376262626564306563613366653265303334313661373566346365613931303935303763616364386532663261656663613164306336653833663032373332376438343631303633663461633538613631376536323136366663383538366466613464316263306531373432633038626637313737313633633833336466663462333866633864323837326631656336366338333439636337323630616536326533623133393638333161383339386664396434663439356538373561326530373561316134613665316239373730663637633661316537636535366433643666613734386162366439616633666437363432653932656662373934323137333438383162353365316531623138623666343537633534356139646564383866313865636565343731343561373263306330633763373664333062643364636165666339366634303237356264633061323833383032336137373864666165636463323132373038663732316237383839613131353831353464666134326361646462643036393461346539626463386438326338643136313961643831373664363635343533636662326535356630613638346563656565373666633532323737333238366138393562633834333662353362336133643661623930636530323638323239313531633962646531313966363134303865336166623633336535306364663162323064653666343636373262333261316637353462613163303962333639356530636236636465376636366630343165313661363039323862303561376532323861383963333739393039336636356530383061323935663830373662316335373232613436616132303732623033306261313236623266346232333734663334326265396564343437663339663833313766626462313938386566346336323865626130323539313434663638336138343136336233353233616665353763326530303862633863303361666462643636653739323962313235663835393738333466613833613465613564326631633436303832333265303764336161336439393865353133356663343930636134356330306231323439626265333535346134666466366662333239356337366163626634636161656433336333366231623566633263623137333562393062343536383132356564366333663637383831396236653035386133663339306438386534633431663237343762666132663162356638376462313462666136626231343837356534356262613032386132316564333830343637636262633430396563393930663139633738633735626431653036663231356532633432306439323864346266386365306666326563313962333731353134333262623930653839373661616235323938643564613130666536366632316464326464656131386630303636356365383632336533366264346533633763356164363161623134333232336566626332346337643235383362653639323531643039626634313534346133333635613436633930373765626235653335633366626437393339643637343939376364623436393264333464653836333363343238646432633739353563653932363435363234306232666630313030626465333566346138643436356536653165646330356633643861623635386335353164316665313733643038653935393339376164663334623164373765383864376630333361623337633330323031663733663134323434396430333730323864343365633531376436386236656464333031356233656463396131313336376239373738643564323139633530383062396136613137626566303239333331636665396663323839633366663061663134326236643362656164393861393233363864333061393539343732386263333961613234626539346233313964323133656638313534313666373735303938666539373730303430313563363139333933646238356564393039633133383338666639356363666139346365626439633765313234396666633033656239646564393038633233366264313939366432613338613461393331366334396535613833333531376334356433313037303736343739363662373334336332393034383637333235326534393066373336383631333938356563343965623866373537616536343339653837396262326135343232396162666366613536343965373030336238336464343735353239343932636332323735333264313765353665303739303262323534646661643130393864636538336461353762303339356531363334363763396461653532316266346239656333306164396636386638396232393633393738366362363265663831326234626132383766356565306263396434336262663562626538376662323636353764356666393032306432616265666535353837393662393935383465326566353234666266336439666536313164356138653930666566646339636564336432633231393931653362656635653036393731336166396661366361616336323761623163636264623632656339366537303266303766363432356266383939313339646635653130353933393634333134313565373730633664643338623365666638626166353636323734373865633736613730346539623532656338393536363337613939373837626431393765616364373761636365356536393734636535616336363036313062343464396239666564306666393534386339653130373466356233663966633865613135643135326164643037323934363562396565613665316363366262396630636432613437373531613138366666303933356534636435393230616136633763393936613565653533613730666139376461363239623039386237356332393464666664633365343633393034613363363563323937343237306664303933656538613962663861653764306232373233643039326236333838356530643763323630636330303765386239643566393366393833353234646566336463613436343436396432636639663365363938643531613139643861313231636535383134393964376237303136363837663666666161366262306234303830313762363232353432313136393162353733323738613461383639363065656235373661386664346339656336393937356664306233376364376462626230306639376261366365393262663561646432623434393238616531316662393338346334636633383730383637376334386334353134376465653732393331316566356235633330303339343663343866656231363064653164653839643930353866636230623936386462626264363835656630353939333862613739396161613834356531633265386137363262643037653163643764636138396131363738303432343737313833623761633366646134666235633665393365373464336466383532373539396661363236343234633536666634636534616166393537336161356466663931336466393937616130613038306634326536663133623361326466313333663037333039356464323032636239363261633539303735623936346230373135326432333462373063386666653961353837623132366631353265643364383961313436623434353364656631383461643866343735356666323639383632656137373339336464303639303539623765663834306630633734613831346563393233376236656365633564656363613565643364366238303739653265376537626163633966323736646336313164366562616166633636636330383739633731623564623563643166343931613430346436383534383830393433653563336364396361323539623836313932353161313930353763666637303737393237336539356161363161666133346137663938346565616264626230613764343934313332656535363564656435333533633565653438643062376434386335393162386634333039666333643731353262613933333661363730653336643065643739626334333032353232613262323732366662306130336262313966326438643935323464376631646532396536646131396432326235316336383030316537653065353434326130653138386635303333626336356266386437383632323237376334653339383863376638386562636235386336636539333262393537623666333332303133643430373136366563346661353665623165316638636265313833623965303064613033623638356130646431386662366130386166303932336465303133383539373465643539303461343338363136666637626462336637343339306632386235643439623330323061666565636439356234303039616466346361386261613536353534663936333639616239336534663362623036386332323930336365393232356663613365393838633261663231356434653534346433306130396338383434626138663039333663323062643739313133306436623632623234643439353035326138636536363335386562353736623839313263386135653030313332333733613730333130303066643938376133633966383762386435653935376632393738393334383762643938666138333066613634313334376431653939303538336339633637343234643336396633343134373238656632323137303632653961333937613164636134323965376437306263366361376566363035666338646261353432356436393635666264346338666265316661386631356564613830633530616462306537313934336164633830313563663337613734396438303865343634393561386461316535333532643033636165623365336533393363373765333561346133663363626431653432396235646331643766376162633138666362343339373530363533393962306431653438653261373965613237633237396534373166346431383062303864363262303061316339616330313539633934643864306362656463393733343435616632646136633462373631613238623733346665393338333165336662343030636538373036343039363633323236616632663331313434383561613465306132336234313430663639363964353231336664306563653033313438653632653436316562373363653339386333396635303661663736316432323737643835336139326264346339616237333066353531333230366239393965633064393064316662383261613462306166333463323331336135363230373639393265353061613330373737643563313764343036366238326162383664666638613436616636666661376364666164316135616166383337306562656461343761316666316333393736363532376632623564336539356434613733336663666237376264376537653737353762316531326162636237333661623961373534666662363137613538373861376162383466623433343032313036633537353635383437326661303036663532653931303261386433626532666535363134663432626139383933363336363338383137373732653432623539643734636666353731666262333134396539363737613539383966643334326165343432313364663638383638613461303432636634666436626662343737303163626338613136353361646131666638613762356463376137643166306564363561616132396330346231656637653663383535303463653665383234343263373730663763383630366630626638323239363936663761336262343730306366646465663139666132336638323136313234323832376237303365366163663963373236393432613165343338616638363133346236356430663130666533336433306464373634343265393664613266353930636437323436626264653030353130343762306436663738663835353137393637373935656565663636633232356637383833626463623866353332393561373338373834393465396263386464366333633731303466303435313137623065306131316132343262393736356537396362663131336666633232313330393734363031336163353534353731666264313830653163383463356264653734613866313130363536383734393032663037333738303039636564656262366538373266353339626566386333663931393837346539643736636464363065613030343565623761366563343463353464323965643430326565636361356236333635643936303765653561396433333639363263353334393837326564396663323266633138326433373163336539656433313630393433316665666330653537306362333836306632613664346233386336343930643964636238386530313337363439353930623735353337326230343061666164613235353761376232653934313937666637363739373062363730343136393763666563646232373666363334383534663365663931356532653938306333313061613138383363363431316637383733636238336461636231376230616663353861326663366564333966643038336635356434313832626638383832366462643638366664363430626539386566616165303039316661333031653631336135393765353035303266356666363865336532356239313134323035643461303333366463626162303562396435616432346634333333633736353861306530383462366662623130373239656434646138633364336635613361653763393835643863653539306164383938316361326338323836663739663539393534306536353937326463653638646164346435326430363339363766306137303538346439656534346534353764646566376632633466323564633866613836353336343461363834663938656138666532323363373133623737313839613737","\\x68656c64","\\x63346361343233386130623932333832306463633530396136663735383439626338316537323864396434633266363336663036376638396363313438363263656363626338376534623563653266653238333038666439663261376261663361383766663637396132663365373164393138316136376237353432313232636534646133623766626263653233343564373737326230363734613331386435313637393039316335613838306661663666623565363038376562316232646338663134653435666365656131363761356133366465646434626561323534336339663066383935666239386162393135396635316664303239376532333664343563343863636532653264376662646561316166633531633763366164323664336439343436383032613434323539373535643338653664313633653832303635313262643433643963616136653032633939306230613832363532646361633230616434643736666539373735396161323761306339396266663637313063353163653431306331323461313065306462356534623937666332616633396161623332333839323262636332356136663630366562353235666664633536396266333163376666303632393336613936643363386264316638663266663363373464393762303165616532353765343461613964356261646539376261663730656664663265633962303836303739373935633434323633366235356662366634393232663435353638313631613863646634616432323939663664323331663065336461643939393038333435663734333966386666616264666663343938663133373038323130313934633437353638376265363130366133623834336335396463303438653838353032343362653830373961356337346430373962366437363764326638656435643231613434623065353838363638306362393337363933636663373438303439653435643837623863376438623961616364316666316465373734303035663864613133663432393433383831633635356638653239366130363761333735363333373064656430356635613362663365633465373332636564333436336430366465306361396131356236313533363737303265373466313065303332376164383638643133386632623466646436663033336537356666303964643630316262653639663335313033393135323138393665613961623162616130656662396531393039343434306333313765323162333431373363623338663037663839646462656263326163393132383330336663313661353332306661343735353330643935383363333466643335366566353633363464336630663439356236616239646366386433623563366530623031313832626530633563646364353037326262313836346364656534643364366565333639383533646637363666613434653165643066663631336635363362643163333833636433306237633239386162353032393361646665636237623138313963613134653765613633323861343265306562313364353835653463323261356266633965303739363466386464646562393566633538346364393635646135373731626365393365323030633336663763643964666430653564656161643637643861623466346331306266323261613335336532373837393133336364363435393230653339356665646164376262626564306563613366653265303334313661373566346365613931303935303763616364386532663261656663613164306336653833663032373332376438343631303633663461633538613631376536323136366663383538366466613464316263306531373432633038626637313737313633633833336466663462333866633864323837326631656336366338333439636337323630616536326533623133393638333161383339386664396434663439356538373561326530373561316134613665316239373730663637633661316537636535366433643666613734386162366439616633666437363432653932656662373934323137333438383162353365316531623138623666343537633534356139646564383866313865636565343731343561373263306330633763373664333062643364636165666339366634303237356264633061323833383032336137373864666165636463323132373038663732316237383839613131353831353464666134326361646462643036393461346539626463386438326338643136313961643831373664363635343533636662326535356630613638346563656565373666633532323737333238366138393562633834333662353362336133643661623930636530323638323239313531633962646531313966363134303865336166623633336535306364663162323064653666343636373262333261316637353462613163303962333639356530636236636465376636366630343165313661363039323862303561376532323861383963333739393039336636356530383061323935663830373662316335373232613436616132303732623033306261313236623266346232333734663334326265396564343437663339663833313766626462313938386566346336323865626130323539313434663638336138343136336233353233616665353763326530303862633863303361666462643636653739323962313235663835393738333466613833613465613564326631633436303832333265303764336161336439393865353133356663343930636134356330306231323439626265333535346134666466366662333239356337366163626634636161656433336333366231623566633263623137333562393062343536383132356564366333663637383831396236653035386133663339306438386534633431663237343762666132663162356638376462313462666136626231343837356534356262613032386132316564333830343637636262633430396563393930663139633738633735626431653036663231356532633432306439323864346266386365306666326563313962333731353134333262623930653839373661616235323938643564613130666536366632316464326464656131386630303636356365383632336533366264346533633763356164363161623134333232336566626332346337643235383362653639323531643039626634313534346133333635613436633930373765626235653335633366626437393339643637343939376364623436393264333464653836333363343238646432633739353563653932363435363234306232666630313030626465333566346138643436356536653165646330356633643861623635386335353164316665313733643038653935393339376164663334623164373765383864376630333361623337633330323031663733663134323434396430333730323864343365633531376436386236656464333031356233656463396131313336376239373738643564323139633530383062396136613137626566303239333331636665396663323839633366663061663134326236643362656164393861393233363864333061393539343732386263333961613234626539346233313964323133656638313534313666373735303938666539373730303430313563363139333933646238356564393039633133383338666639356363666139346365626439633765313234396666633033656239646564393038633233366264313939366432613338613461393331366334396535613833333531376334356433313037303736343739363662373334336332393034383637333235326534393066373336383631333938356563343965623866373537616536343339653837396262326135343232396162666366613536343965373030336238336464343735353239343932636332323735333264313765353665303739303262323534646661643130393864636538336461353762303339356531363334363763396461653532316266346239656333306164396636386638396232393633393738366362363265663831326234626132383766356565306263396434336262663562626538376662323636353764356666393032306432616265666535353837393662393935383465326566353234666266336439666536313164356138653930666566646339636564336432633231393931653362656635653036393731336166396661366361616336323761623163636264623632656339366537303266303766363432356266383939313339646635653130353933393634333134313565373730633664643338623365666638626166353636323734373865633736613730346539623532656338393536363337613939373837626431393765616364373761636365356536393734636535616336363036313062343464396239666564306666393534386339653130373466356233663966633865613135643135326164643037323934363562396565613665316363366262396630636432613437373531613138366666303933356534636435393230616136633763393936613565653533613730666139376461363239623039386237356332393464666664633365343633393034613363363563323937343237306664303933656538613962663861653764306232373233643039326236333838356530643763323630636330303765386239643566393366393833353234646566336463613436343436396432636639663365363938643531613139643861313231636535383134393964376237303136363837663666666161366262306234303830313762363232353432313136393162353733323738613461383639363065656235373661386664346339656336393937356664306233376364376462626230306639376261366365393262663561646432623434393238616531316662393338346334636633383730383637376334386334353134376465653732393331316566356235633330303339343663343866656231363064653164653839643930353866636230623936386462626264363835656630353939333862613739396161613834356531633265386137363262643037653163643764636138396131363738303432343737313833623761633366646134666235633665393365373464336466383532373539396661363236343234633536666634636534616166393537336161356466663931336466393937616130613038306634326536663133623361326466313333663037333039356464323032636239363261633539303735623936346230373135326432333462373063386666653961353837623132366631353265643364383961313436623434353364656631383461643866343735356666323639383632656137373339336464303639303539623765663834306630633734613831346563393233376236656365633564656363613565643364366238303739653265376537626163633966323736646336313164366562616166633636636330383739633731623564623563643166343931613430346436383534383830393433653563336364396361323539623836313932353161313930353763666637303737393237336539356161363161666133346137663938346565616264626230613764343934313332656535363564656435333533633565653438643062376434386335393162386634333039666333643731353262613933333661363730653336643065643739626334333032353232613262323732366662306130336262313966326438643935323464376631646532396536646131396432326235316336383030316537653065353434326130653138386635303333626336356266386437383632323237376334653339383863376638386562636235386336636539333262393537623666333332303133643430373136366563346661353665623165316638636265313833623965303064613033623638356130646431386662366130386166303932336465303133383539373465643539303461343338363136666637626462336637343339306632386235643439623330323061666565636439356234303039616466346361386261613536353534663936333639616239336534663362623036386332323930336365393232356663613365393838633261663231356434653534346433306130396338383434626138663039333663323062643739313133306436623632623234643439353035326138636536363335386562353736623839313263386135653030313332333733613730333130303066643938376133633966383762386435653935376632393738393334383762643938666138333066613634313334376431653939303538336339633637343234643336396633343134373238656632323137303632653961333937613164636134323965376437306263366361376566363035666338646261353432356436393635666264346338666265316661386631356564613830633530616462306537313934336164633830313563663337613734396438303865343634393561386461316535333532643033636165623365336533393363373765333561346133663363626431653432396235646331643766376162633138666362343339373530363533393962306431653438653261373965613237633237396534373166346431383062303864363262303061316339616330313539633934643864306362656463393733343435616632646136633462373631613238623733346665393338333165336662343030636538373036343039363633323236616632663331313434383561613465306132336234313430663639363964353231336664306563653033313438653632653436316562373363653339386333396635303661663736316432323737643835336139326264346339616237333066353531333230366239393965633064393064316662383261613462306166333463323331336135363230373639393265353061613330373737643563313764343036366238326162383664666638613436616636666661376364666164316135616166383337306562656461343761316666316333393736363532376632623564336539356434613733336663666237376264376537653737353762316531326162636237333661623961373534666662363137613538373861376162383466623433343032313036633537353635383437326661303036663532653931303261386433626532666535363134663432626139383933363336363338383137373732653432623539643734636666353731666262333134396539363737613539383966643334326165343432313364663638383638613461303432636634666436626662343737303163626338613136353361646131666638613762356463376137643166306564363561616132396330346231656637653663383535303463653665383234343263373730663763383630366630626638323239363936663761336262343730306366646465663139666132336638323136313234323832376237303365366163663963373236393432613165343338616638363133346236356430663130666533336433306464373634343265393664613266353930636437323436626264653030353130343762306436663738663835353137393637373935656565663636633232356637383833626463623866353332393561373338373834393465396263386464366333633731303466303435313137623065306131316132343262393736356537396362663131336666633232313330393734363031336163353534353731666264313830653163383463356264653734613866313130363536383734393032663037333738303039636564656262366538373266353339626566386333663931393837346539643736636464363065613030343565623761366563343463353464323965643430326565636361356236333635643936303765653561396433333639363263353334393837326564396663323266633138326433373163336539656433313630393433316665666330653537306362333836306632613664346233386336343930643964636238386530313337363439353930623735353337326230343061666164613235353761376232653934313937666637363739373062363730343136393763666563646232373666363334383534663365663931356532653938306333313061613138383363363431316637383733636238336461636231376230616663353861326663366564333966643038336635356434313832626638383832366462643638366664363430626539386566616165303039316661333031653631336135393765353035303266356666363865336532356239313134323035643461303333366463626162303562396435616432346634333333633736353861306530383462366662623130373239656434646138633364336635613361653763393835643863653539306164383938316361326338323836663739663539393534306536353937326463653638646164346435326430363339363766306137303538346439656534346534353764646566376632633466323564633866613836353336343461363834663938656138666532323363373133623737313839613737"}');


INSERT INTO tidemark.segments VALUES (1, '2027-01-01 00:17:50.159779+05:30', NULL);


INSERT INTO tidemark.settings VALUES (true, 1798742873085425, 5000, 50, '876000:00:00', '876000:00:00', '876000:00:00', false, 21474836480);


INSERT INTO tidemark.tokens OVERRIDING SYSTEM VALUE VALUES (1, 'viewer', 'viewer', '\x3a90e10cbc4950fa8d7a0707fab2c668ef7baf1781575d12cc17e90d332c80fa', '2027-01-01 00:17:52.560214+05:30', NULL, NULL);


INSERT INTO tidemark.unrecovered VALUES (true);


INSERT INTO tidemark.unsent VALUES (4, 1, 3, true, 'failed', '{"args": [{"literal": "6401"}, {"literal": "events.small"}], "format": "Kafka refuses a message of %v bytes; raise max.message.bytes of topic %v"}', '2027-01-01 00:17:53.629626+05:30', '2027-01-01 00:17:53.360509+05:30', 'events.small', '\xc81ca2e47def22f194dfc257f9c92b3094e6a85d5282421f2075aa70d3eab52d', '\x62', '\x63346361343233386130623932333832306463633530396136663735383439626338316537323864396434633266363336663036376638396363313438363263656363626338376534623563653266653238333038666439663261376261663361383766663637396132663365373164393138316136376237353432313232636534646133623766626263653233343564373737326230363734613331386435313637393039316335613838306661663666623565363038376562316232646338663134653435666365656131363761356133366465646434626561323534336339663066383935666239386162393135396635316664303239376532333664343563343863636532653264376662646561316166633531633763366164323664336439343436383032613434323539373535643338653664313633653832303635313262643433643963616136653032633939306230613832363532646361633230616434643736666539373735396161323761306339396266663637313063353163653431306331323461313065306462356534623937666332616633396161623332333839323262636332356136663630366562353235666664633536396266333163376666303632393336613936643363386264316638663266663363373464393762303165616532353765343461613964356261646539376261663730656664663265633962303836303739373935633434323633366235356662366634393232663435353638313631613863646634616432323939663664323331663065336461643939393038333435663734333966386666616264666663343938663133373038323130313934633437353638376265363130366133623834336335396463303438653838353032343362653830373961356337346430373962366437363764326638656435643231613434623065353838363638306362393337363933636663373438303439653435643837623863376438623961616364316666316465373734303035663864613133663432393433383831633635356638653239366130363761333735363333373064656430356635613362663365633465373332636564333436336430366465306361396131356236313533363737303265373466313065303332376164383638643133386632623466646436663033336537356666303964643630316262653639663335313033393135323138393665613961623162616130656662396531393039343434306333313765323162333431373363623338663037663839646462656263326163393132383330336663313661353332306661343735353330643935383363333466643335366566353633363464336630663439356236616239646366386433623563366530623031313832626530633563646364353037326262313836346364656534643364366565333639383533646637363666613434653165643066663631336635363362643163333833636433306237633239386162353032393361646665636237623138313963613134653765613633323861343265306562313364353835653463323261356266633965303739363466386464646562393566633538346364393635646135373731626365393365323030633336663763643964666430653564656161643637643861623466346331306266323261613335336532373837393133336364363435393230653339356665646164376262626564306563613366653265303334313661373566346365613931303935303763616364386532663261656663613164306336653833663032373332376438343631303633663461633538613631376536323136366663383538366466613464316263306531373432633038626637313737313633633833336466663462333866633864323837326631656336366338333439636337323630616536326533623133393638333161383339386664396434663439356538373561326530373561316134613665316239373730663637633661316537636535366433643666613734386162366439616633666437363432653932656662373934323137333438383162353365316531623138623666343537633534356139646564383866313865636565343731343561373263306330633763373664333062643364636165666339366634303237356264633061323833383032336137373864666165636463323132373038663732316237383839613131353831353464666134326361646462643036393461346539626463386438326338643136313961643831373664363635343533636662326535356630613638346563656565373666633532323737333238366138393562633834333662353362336133643661623930636530323638323239313531633962646531313966363134303865336166623633336535306364663162323064653666343636373262333261316637353462613163303962333639356530636236636465376636366630343165313661363039323862303561376532323861383963333739393039336636356530383061323935663830373662316335373232613436616132303732623033306261313236623266346232333734663334326265396564343437663339663833313766626462313938386566346336323865626130323539313434663638336138343136336233353233616665353763326530303862633863303361666462643636653739323962313235663835393738333466613833613465613564326631633436303832333265303764336161336439393865353133356663343930636134356330306231323439626265333535346134666466366662333239356337366163626634636161656433336333366231623566633263623137333562393062343536383132356564366333663637383831396236653035386133663339306438386534633431663237343762666132663162356638376462313462666136626231343837356534356262613032386132316564333830343637636262633430396563393930663139633738633735626431653036663231356532633432306439323864346266386365306666326563313962333731353134333262623930653839373661616235323938643564613130666536366632316464326464656131386630303636356365383632336533366264346533633763356164363161623134333232336566626332346337643235383362653639323531643039626634313534346133333635613436633930373765626235653335633366626437393339643637343939376364623436393264333464653836333363343238646432633739353563653932363435363234306232666630313030626465333566346138643436356536653165646330356633643861623635386335353164316665313733643038653935393339376164663334623164373765383864376630333361623337633330323031663733663134323434396430333730323864343365633531376436386236656464333031356233656463396131313336376239373738643564323139633530383062396136613137626566303239333331636665396663323839633366663061663134326236643362656164393861393233363864333061393539343732386263333961613234626539346233313964323133656638313534313666373735303938666539373730303430313563363139333933646238356564393039633133383338666639356363666139346365626439633765313234396666633033656239646564393038633233366264313939366432613338613461393331366334396535613833333531376334356433313037303736343739363662373334336332393034383637333235326534393066373336383631333938356563343965623866373537616536343339653837396262326135343232396162666366613536343965373030336238336464343735353239343932636332323735333264313765353665303739303262323534646661643130393864636538336461353762303339356531363334363763396461653532316266346239656333306164396636386638396232393633393738366362363265663831326234626132383766356565306263396434336262663562626538376662323636353764356666393032306432616265666535353837393662393935383465326566353234666266336439666536313164356138653930666566646339636564336432633231393931653362656635653036393731336166396661366361616336323761623163636264623632656339366537303266303766363432356266383939313339646635653130353933393634333134313565373730633664643338623365666638626166353636323734373865633736613730346539623532656338393536363337613939373837626431393765616364373761636365356536393734636535616336363036313062343464396239666564306666393534386339653130373466356233663966633865613135643135326164643037323934363562396565613665316363366262396630636432613437373531613138366666303933356534636435393230616136633763393936613565653533613730666139376461363239623039386237356332393464666664633365343633393034613363363563323937343237306664303933656538613962663861653764306232373233643039326236333838356530643763323630636330303765386239643566393366393833353234646566336463613436343436396432636639663365363938643531613139643861313231636535383134393964376237303136363837663666666161366262306234303830313762363232353432313136393162353733323738613461383639363065656235373661386664346339656336393937356664306233376364376462626230306639376261366365393262663561646432623434393238616531316662393338346334636633383730383637376334386334353134376465653732393331316566356235633330303339343663343866656231363064653164653839643930353866636230623936386462626264363835656630353939333862613739396161613834356531633265386137363262643037653163643764636138396131363738303432343737313833623761633366646134666235633665393365373464336466383532373539396661363236343234633536666634636534616166393537336161356466663931336466393937616130613038306634326536663133623361326466313333663037333039356464323032636239363261633539303735623936346230373135326432333462373063386666653961353837623132366631353265643364383961313436623434353364656631383461643866343735356666323639383632656137373339336464303639303539623765663834306630633734613831346563393233376236656365633564656363613565643364366238303739653265376537626163633966323736646336313164366562616166633636636330383739633731623564623563643166343931613430346436383534383830393433653563336364396361323539623836313932353161313930353763666637303737393237336539356161363161666133346137663938346565616264626230613764343934313332656535363564656435333533633565653438643062376434386335393162386634333039666333643731353262613933333661363730653336643065643739626334333032353232613262323732366662306130336262313966326438643935323464376631646532396536646131396432326235316336383030316537653065353434326130653138386635303333626336356266386437383632323237376334653339383863376638386562636235386336636539333262393537623666333332303133643430373136366563346661353665623165316638636265313833623965303064613033623638356130646431386662366130386166303932336465303133383539373465643539303461343338363136666637626462336637343339306632386235643439623330323061666565636439356234303039616466346361386261613536353534663936333639616239336534663362623036386332323930336365393232356663613365393838633261663231356434653534346433306130396338383434626138663039333663323062643739313133306436623632623234643439353035326138636536363335386562353736623839313263386135653030313332333733613730333130303066643938376133633966383762386435653935376632393738393334383762643938666138333066613634313334376431653939303538336339633637343234643336396633343134373238656632323137303632653961333937613164636134323965376437306263366361376566363035666338646261353432356436393635666264346338666265316661386631356564613830633530616462306537313934336164633830313563663337613734396438303865343634393561386461316535333532643033636165623365336533393363373765333561346133663363626431653432396235646331643766376162633138666362343339373530363533393962306431653438653261373965613237633237396534373166346431383062303864363262303061316339616330313539633934643864306362656463393733343435616632646136633462373631613238623733346665393338333165336662343030636538373036343039363633323236616632663331313434383561613465306132336234313430663639363964353231336664306563653033313438653632653436316562373363653339386333396635303661663736316432323737643835336139326264346339616237333066353531333230366239393965633064393064316662383261613462306166333463323331336135363230373639393265353061613330373737643563313764343036366238326162383664666638613436616636666661376364666164316135616166383337306562656461343761316666316333393736363532376632623564336539356434613733336663666237376264376537653737353762316531326162636237333661623961373534666662363137613538373861376162383466623433343032313036633537353635383437326661303036663532653931303261386433626532666535363134663432626139383933363336363338383137373732653432623539643734636666353731666262333134396539363737613539383966643334326165343432313364663638383638613461303432636634666436626662343737303163626338613136353361646131666638613762356463376137643166306564363561616132396330346231656637653663383535303463653665383234343263373730663763383630366630626638323239363936663761336262343730306366646465663139666132336638323136313234323832376237303365366163663963373236393432613165343338616638363133346236356430663130666533336433306464373634343265393664613266353930636437323436626264653030353130343762306436663738663835353137393637373935656565663636633232356637383833626463623866353332393561373338373834393465396263386464366333633731303466303435313137623065306131316132343262393736356537396362663131336666633232313330393734363031336163353534353731666264313830653163383463356264653734613866313130363536383734393032663037333738303039636564656262366538373266353339626566386333663931393837346539643736636464363065613030343565623761366563343463353464323965643430326565636361356236333635643936303765653561396433333639363263353334393837326564396663323266633138326433373163336539656433313630393433316665666330653537306362333836306632613664346233386336343930643964636238386530313337363439353930623735353337326230343061666164613235353761376232653934313937666637363739373062363730343136393763666563646232373666363334383534663365663931356532653938306333313061613138383363363431316637383733636238336461636231376230616663353861326663366564333966643038336635356434313832626638383832366462643638366664363430626539386566616165303039316661333031653631336135393765353035303266356666363865336532356239313134323035643461303333366463626162303562396435616432346634333333633736353861306530383462366662623130373239656434646138633364336635613361653763393835643863653539306164383938316361326338323836663739663539393534306536353937326463653638646164346435326430363339363766306137303538346439656534346534353764646566376632633466323564633866613836353336343461363834663938656138666532323363373133623737313839613737', NULL, NULL);
INSERT INTO tidemark.unsent VALUES (4, 1, 4, true, 'held', NULL, '2027-01-01 00:17:53.630064+05:30', '2027-01-01 00:17:53.366083+05:30', 'events.small', '\xc81ca2e47def22f194dfc257f9c92b3094e6a85d5282421f2075aa70d3eab52d', '\x62', '\x68656c64', NULL, NULL);
INSERT INTO tidemark.unsent VALUES (4, 1, 5, true, 'cancelled', '{"args": [{"literal": "6401"}, {"literal": "events.small"}], "format": "Kafka refuses a message of %v bytes; raise max.message.bytes of topic %v"}', '2027-01-01 00:17:53.751405+05:30', '2027-01-01 00:17:53.366888+05:30', 'events.small', '\x98ff40350520d20a2ea7a737c4cf7df7b7ab19f5172c576297ae41d5a0b6f25a', '\x63', '\x63346361343233386130623932333832306463633530396136663735383439626338316537323864396434633266363336663036376638396363313438363263656363626338376534623563653266653238333038666439663261376261663361383766663637396132663365373164393138316136376237353432313232636534646133623766626263653233343564373737326230363734613331386435313637393039316335613838306661663666623565363038376562316232646338663134653435666365656131363761356133366465646434626561323534336339663066383935666239386162393135396635316664303239376532333664343563343863636532653264376662646561316166633531633763366164323664336439343436383032613434323539373535643338653664313633653832303635313262643433643963616136653032633939306230613832363532646361633230616434643736666539373735396161323761306339396266663637313063353163653431306331323461313065306462356534623937666332616633396161623332333839323262636332356136663630366562353235666664633536396266333163376666303632393336613936643363386264316638663266663363373464393762303165616532353765343461613964356261646539376261663730656664663265633962303836303739373935633434323633366235356662366634393232663435353638313631613863646634616432323939663664323331663065336461643939393038333435663734333966386666616264666663343938663133373038323130313934633437353638376265363130366133623834336335396463303438653838353032343362653830373961356337346430373962366437363764326638656435643231613434623065353838363638306362393337363933636663373438303439653435643837623863376438623961616364316666316465373734303035663864613133663432393433383831633635356638653239366130363761333735363333373064656430356635613362663365633465373332636564333436336430366465306361396131356236313533363737303265373466313065303332376164383638643133386632623466646436663033336537356666303964643630316262653639663335313033393135323138393665613961623162616130656662396531393039343434306333313765323162333431373363623338663037663839646462656263326163393132383330336663313661353332306661343735353330643935383363333466643335366566353633363464336630663439356236616239646366386433623563366530623031313832626530633563646364353037326262313836346364656534643364366565333639383533646637363666613434653165643066663631336635363362643163333833636433306237633239386162353032393361646665636237623138313963613134653765613633323861343265306562313364353835653463323261356266633965303739363466386464646562393566633538346364393635646135373731626365393365323030633336663763643964666430653564656161643637643861623466346331306266323261613335336532373837393133336364363435393230653339356665646164376262626564306563613366653265303334313661373566346365613931303935303763616364386532663261656663613164306336653833663032373332376438343631303633663461633538613631376536323136366663383538366466613464316263306531373432633038626637313737313633633833336466663462333866633864323837326631656336366338333439636337323630616536326533623133393638333161383339386664396434663439356538373561326530373561316134613665316239373730663637633661316537636535366433643666613734386162366439616633666437363432653932656662373934323137333438383162353365316531623138623666343537633534356139646564383866313865636565343731343561373263306330633763373664333062643364636165666339366634303237356264633061323833383032336137373864666165636463323132373038663732316237383839613131353831353464666134326361646462643036393461346539626463386438326338643136313961643831373664363635343533636662326535356630613638346563656565373666633532323737333238366138393562633834333662353362336133643661623930636530323638323239313531633962646531313966363134303865336166623633336535306364663162323064653666343636373262333261316637353462613163303962333639356530636236636465376636366630343165313661363039323862303561376532323861383963333739393039336636356530383061323935663830373662316335373232613436616132303732623033306261313236623266346232333734663334326265396564343437663339663833313766626462313938386566346336323865626130323539313434663638336138343136336233353233616665353763326530303862633863303361666462643636653739323962313235663835393738333466613833613465613564326631633436303832333265303764336161336439393865353133356663343930636134356330306231323439626265333535346134666466366662333239356337366163626634636161656433336333366231623566633263623137333562393062343536383132356564366333663637383831396236653035386133663339306438386534633431663237343762666132663162356638376462313462666136626231343837356534356262613032386132316564333830343637636262633430396563393930663139633738633735626431653036663231356532633432306439323864346266386365306666326563313962333731353134333262623930653839373661616235323938643564613130666536366632316464326464656131386630303636356365383632336533366264346533633763356164363161623134333232336566626332346337643235383362653639323531643039626634313534346133333635613436633930373765626235653335633366626437393339643637343939376364623436393264333464653836333363343238646432633739353563653932363435363234306232666630313030626465333566346138643436356536653165646330356633643861623635386335353164316665313733643038653935393339376164663334623164373765383864376630333361623337633330323031663733663134323434396430333730323864343365633531376436386236656464333031356233656463396131313336376239373738643564323139633530383062396136613137626566303239333331636665396663323839633366663061663134326236643362656164393861393233363864333061393539343732386263333961613234626539346233313964323133656638313534313666373735303938666539373730303430313563363139333933646238356564393039633133383338666639356363666139346365626439633765313234396666633033656239646564393038633233366264313939366432613338613461393331366334396535613833333531376334356433313037303736343739363662373334336332393034383637333235326534393066373336383631333938356563343965623866373537616536343339653837396262326135343232396162666366613536343965373030336238336464343735353239343932636332323735333264313765353665303739303262323534646661643130393864636538336461353762303339356531363334363763396461653532316266346239656333306164396636386638396232393633393738366362363265663831326234626132383766356565306263396434336262663562626538376662323636353764356666393032306432616265666535353837393662393935383465326566353234666266336439666536313164356138653930666566646339636564336432633231393931653362656635653036393731336166396661366361616336323761623163636264623632656339366537303266303766363432356266383939313339646635653130353933393634333134313565373730633664643338623365666638626166353636323734373865633736613730346539623532656338393536363337613939373837626431393765616364373761636365356536393734636535616336363036313062343464396239666564306666393534386339653130373466356233663966633865613135643135326164643037323934363562396565613665316363366262396630636432613437373531613138366666303933356534636435393230616136633763393936613565653533613730666139376461363239623039386237356332393464666664633365343633393034613363363563323937343237306664303933656538613962663861653764306232373233643039326236333838356530643763323630636330303765386239643566393366393833353234646566336463613436343436396432636639663365363938643531613139643861313231636535383134393964376237303136363837663666666161366262306234303830313762363232353432313136393162353733323738613461383639363065656235373661386664346339656336393937356664306233376364376462626230306639376261366365393262663561646432623434393238616531316662393338346334636633383730383637376334386334353134376465653732393331316566356235633330303339343663343866656231363064653164653839643930353866636230623936386462626264363835656630353939333862613739396161613834356531633265386137363262643037653163643764636138396131363738303432343737313833623761633366646134666235633665393365373464336466383532373539396661363236343234633536666634636534616166393537336161356466663931336466393937616130613038306634326536663133623361326466313333663037333039356464323032636239363261633539303735623936346230373135326432333462373063386666653961353837623132366631353265643364383961313436623434353364656631383461643866343735356666323639383632656137373339336464303639303539623765663834306630633734613831346563393233376236656365633564656363613565643364366238303739653265376537626163633966323736646336313164366562616166633636636330383739633731623564623563643166343931613430346436383534383830393433653563336364396361323539623836313932353161313930353763666637303737393237336539356161363161666133346137663938346565616264626230613764343934313332656535363564656435333533633565653438643062376434386335393162386634333039666333643731353262613933333661363730653336643065643739626334333032353232613262323732366662306130336262313966326438643935323464376631646532396536646131396432326235316336383030316537653065353434326130653138386635303333626336356266386437383632323237376334653339383863376638386562636235386336636539333262393537623666333332303133643430373136366563346661353665623165316638636265313833623965303064613033623638356130646431386662366130386166303932336465303133383539373465643539303461343338363136666637626462336637343339306632386235643439623330323061666565636439356234303039616466346361386261613536353534663936333639616239336534663362623036386332323930336365393232356663613365393838633261663231356434653534346433306130396338383434626138663039333663323062643739313133306436623632623234643439353035326138636536363335386562353736623839313263386135653030313332333733613730333130303066643938376133633966383762386435653935376632393738393334383762643938666138333066613634313334376431653939303538336339633637343234643336396633343134373238656632323137303632653961333937613164636134323965376437306263366361376566363035666338646261353432356436393635666264346338666265316661386631356564613830633530616462306537313934336164633830313563663337613734396438303865343634393561386461316535333532643033636165623365336533393363373765333561346133663363626431653432396235646331643766376162633138666362343339373530363533393962306431653438653261373965613237633237396534373166346431383062303864363262303061316339616330313539633934643864306362656463393733343435616632646136633462373631613238623733346665393338333165336662343030636538373036343039363633323236616632663331313434383561613465306132336234313430663639363964353231336664306563653033313438653632653436316562373363653339386333396635303661663736316432323737643835336139326264346339616237333066353531333230366239393965633064393064316662383261613462306166333463323331336135363230373639393265353061613330373737643563313764343036366238326162383664666638613436616636666661376364666164316135616166383337306562656461343761316666316333393736363532376632623564336539356434613733336663666237376264376537653737353762316531326162636237333661623961373534666662363137613538373861376162383466623433343032313036633537353635383437326661303036663532653931303261386433626532666535363134663432626139383933363336363338383137373732653432623539643734636666353731666262333134396539363737613539383966643334326165343432313364663638383638613461303432636634666436626662343737303163626338613136353361646131666638613762356463376137643166306564363561616132396330346231656637653663383535303463653665383234343263373730663763383630366630626638323239363936663761336262343730306366646465663139666132336638323136313234323832376237303365366163663963373236393432613165343338616638363133346236356430663130666533336433306464373634343265393664613266353930636437323436626264653030353130343762306436663738663835353137393637373935656565663636633232356637383833626463623866353332393561373338373834393465396263386464366333633731303466303435313137623065306131316132343262393736356537396362663131336666633232313330393734363031336163353534353731666264313830653163383463356264653734613866313130363536383734393032663037333738303039636564656262366538373266353339626566386333663931393837346539643736636464363065613030343565623761366563343463353464323965643430326565636361356236333635643936303765653561396433333639363263353334393837326564396663323266633138326433373163336539656433313630393433316665666330653537306362333836306632613664346233386336343930643964636238386530313337363439353930623735353337326230343061666164613235353761376232653934313937666637363739373062363730343136393763666563646232373666363334383534663365663931356532653938306333313061613138383363363431316637383733636238336461636231376230616663353861326663366564333966643038336635356434313832626638383832366462643638366664363430626539386566616165303039316661333031653631336135393765353035303266356666363865336532356239313134323035643461303333366463626162303562396435616432346634333333633736353861306530383462366662623130373239656434646138633364336635613361653763393835643863653539306164383938316361326338323836663739663539393534306536353937326463653638646164346435326430363339363766306137303538346439656534346534353764646566376632633466323564633866613836353336343461363834663938656138666532323363373133623737313839613737', NULL, NULL);


INSERT INTO tidemark.users OVERRIDING SYSTEM VALUE VALUES (1, 'operator', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$TrobpsMEFdNOl7na53sDVg$cTsylpTfHIq6I57HiMtN07M3DIQhLgK4z1hXjOZWpuA', 1, NULL, '', '');


SELECT pg_catalog.setval('app.buyers_id_seq', 3, true);


SELECT pg_catalog.setval('app.calls_n_seq', 1, false);


SELECT pg_catalog.setval('tidemark.alert_outbox_id_seq', 1, false);


SELECT pg_catalog.setval('tidemark.bus_topics_id_seq', 5, true);


SELECT pg_catalog.setval('tidemark.buses_id_seq', 4, true);


SELECT pg_catalog.setval('tidemark.clusters_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.consumers_id_seq', 5, true);


SELECT pg_catalog.setval('tidemark.dispatchers_id_seq', 2, true);


SELECT pg_catalog.setval('tidemark.journal_id_seq', 39, true);


SELECT pg_catalog.setval('tidemark.migrations_id_seq', 25, true);


SELECT pg_catalog.setval('tidemark.modules_id_seq', 2, true);


SELECT pg_catalog.setval('tidemark.partitions_id_seq', 13, true);


SELECT pg_catalog.setval('tidemark.queue_ids', 7, true);


SELECT pg_catalog.setval('tidemark.retired_keys_id_seq', 1, false);


SELECT pg_catalog.setval('tidemark.rule_sets_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.runs_id_seq', 6, true);


SELECT pg_catalog.setval('tidemark.tokens_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.users_id_seq', 1, true);


ALTER TABLE ONLY app.buyers
    ADD CONSTRAINT buyers_pkey PRIMARY KEY (id);


ALTER TABLE ONLY app.buyers
    ADD CONSTRAINT buyers_ref_key UNIQUE (ref);


ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


ALTER TABLE ONLY app.parcels
    ADD CONSTRAINT parcels_pkey PRIMARY KEY (id);


ALTER TABLE ONLY app.remembered
    ADD CONSTRAINT remembered_pkey PRIMARY KEY (name);


ALTER TABLE ONLY replica.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.alert_outbox
    ADD CONSTRAINT alert_outbox_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.alert_settings
    ADD CONSTRAINT alert_settings_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (bus_id, kind);


ALTER TABLE ONLY tidemark.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (subject_hash);


ALTER TABLE ONLY tidemark.backfills
    ADD CONSTRAINT backfills_pkey PRIMARY KEY (bus_id, topic);


ALTER TABLE ONLY tidemark.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (partition_id, number, segment);


ALTER TABLE ONLY tidemark.batches_1
    ADD CONSTRAINT batches_1_pkey PRIMARY KEY (partition_id, number, segment);


ALTER TABLE ONLY tidemark.batches_kept
    ADD CONSTRAINT batches_kept_pkey PRIMARY KEY (partition_id, number, segment);


ALTER TABLE ONLY tidemark.bus_topics
    ADD CONSTRAINT bus_topics_id_key UNIQUE (id);


ALTER TABLE ONLY tidemark.bus_topics
    ADD CONSTRAINT bus_topics_pkey PRIMARY KEY (bus_id, topic);


ALTER TABLE ONLY tidemark.buses
    ADD CONSTRAINT buses_cluster_id_group_id_key UNIQUE (cluster_id, group_id);


ALTER TABLE ONLY tidemark.buses
    ADD CONSTRAINT buses_name_key UNIQUE (name) DEFERRABLE INITIALLY DEFERRED;


ALTER TABLE ONLY tidemark.buses
    ADD CONSTRAINT buses_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.clusters
    ADD CONSTRAINT clusters_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.consumer_topics
    ADD CONSTRAINT consumer_topics_pkey PRIMARY KEY (consumer_id, topic);


ALTER TABLE ONLY tidemark.consumers
    ADD CONSTRAINT consumers_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.consumers
    ADD CONSTRAINT consumers_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.disk_use
    ADD CONSTRAINT disk_use_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.dispatchers
    ADD CONSTRAINT dispatchers_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.dispatchers
    ADD CONSTRAINT dispatchers_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.drift
    ADD CONSTRAINT drift_pkey PRIMARY KEY (rule_set_id, table_name, kind, name);


ALTER TABLE ONLY tidemark.exceptions
    ADD CONSTRAINT exceptions_pkey PRIMARY KEY (partition_id, batch, index);


ALTER TABLE ONLY tidemark.found_topics
    ADD CONSTRAINT found_topics_pkey PRIMARY KEY (bus_id, topic);


ALTER TABLE ONLY tidemark.hashes
    ADD CONSTRAINT hashes_pkey PRIMARY KEY (record, bus_topic_id);


ALTER TABLE ONLY tidemark.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (partition_id, lane);


ALTER TABLE ONLY tidemark.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.module_turns
    ADD CONSTRAINT module_turns_pkey PRIMARY KEY (module_id);


ALTER TABLE ONLY tidemark.modules
    ADD CONSTRAINT modules_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.modules
    ADD CONSTRAINT modules_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.partitions
    ADD CONSTRAINT partitions_bus_id_topic_partition_key UNIQUE (bus_id, topic, partition);


ALTER TABLE ONLY tidemark.partitions
    ADD CONSTRAINT partitions_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.positions
    ADD CONSTRAINT positions_pkey PRIMARY KEY (bus_id, topic, partition, period);


ALTER TABLE ONLY tidemark.producer_topics
    ADD CONSTRAINT producer_topics_pkey PRIMARY KEY (bus_id, topic);


ALTER TABLE ONLY tidemark.producers
    ADD CONSTRAINT producers_pkey PRIMARY KEY (bus_id);


ALTER TABLE ONLY tidemark.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (bus_id, id);


ALTER TABLE ONLY tidemark.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (bus_id, number);


ALTER TABLE ONLY tidemark.rekeyed_rows
    ADD CONSTRAINT rekeyed_rows_pkey PRIMARY KEY (table_name, new_key);


ALTER TABLE ONLY tidemark.retired_keys
    ADD CONSTRAINT retired_keys_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.rule_sets
    ADD CONSTRAINT rule_sets_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.rule_sets
    ADD CONSTRAINT rule_sets_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.run_workers
    ADD CONSTRAINT run_workers_pkey PRIMARY KEY (run_id, worker_id);


ALTER TABLE ONLY tidemark.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY (bus_id, at);


ALTER TABLE ONLY tidemark.sealed_batches
    ADD CONSTRAINT sealed_batches_pkey PRIMARY KEY (bus_id, number);


ALTER TABLE ONLY tidemark.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.selected
    ADD CONSTRAINT selected_pkey PRIMARY KEY (selection_id, partition_id, batch);


ALTER TABLE ONLY tidemark.selections
    ADD CONSTRAINT selections_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_hash);


ALTER TABLE ONLY tidemark.set_aside
    ADD CONSTRAINT set_aside_pkey PRIMARY KEY (partition_id, batch, index);


ALTER TABLE ONLY tidemark.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.submissions
    ADD CONSTRAINT submissions_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.tokens
    ADD CONSTRAINT tokens_token_hash_key UNIQUE (token_hash);


ALTER TABLE ONLY tidemark.topic_samples
    ADD CONSTRAINT topic_samples_pkey PRIMARY KEY (bus_id, topic);


ALTER TABLE ONLY tidemark.unrecovered
    ADD CONSTRAINT unrecovered_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.unsent
    ADD CONSTRAINT unsent_pkey PRIMARY KEY (bus_id, batch, id);


ALTER TABLE ONLY tidemark.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


CREATE INDEX batches_stored_at_idx ON ONLY tidemark.batches USING btree (stored_at);


CREATE INDEX batches_1_stored_at_idx ON tidemark.batches_1 USING btree (stored_at);


CREATE INDEX batches_kept_by_consumer ON tidemark.batches_kept USING btree (consumer_id, stored_at);


CREATE INDEX batches_kept_stored_at_idx ON tidemark.batches_kept USING btree (stored_at);


CREATE INDEX exceptions_by_key ON tidemark.exceptions USING btree (partition_id, key_hash, batch, index) WHERE (status = ANY (ARRAY['failed'::text, 'retrying'::text, 'held'::text]));


CREATE INDEX exceptions_by_status ON tidemark.exceptions USING btree (partition_id, status, batch, index) WHERE (status <> 'cancelled'::text);


CREATE INDEX journal_at_id_idx ON tidemark.journal USING btree (at, id);


CREATE INDEX journal_bus_id_kind_at_idx ON tidemark.journal USING btree (bus_id, kind, at);


CREATE INDEX journal_former_bus_id_idx ON tidemark.journal USING btree (former_bus_id) WHERE (former_bus_id IS NOT NULL);


CREATE INDEX queue_by_transaction ON tidemark.queue USING btree (xact);


CREATE INDEX rekeyed_rows_left_at_idx ON tidemark.rekeyed_rows USING btree (left_at);


CREATE INDEX runs_bus_id_id_idx ON tidemark.runs USING btree (bus_id, id);


CREATE UNIQUE INDEX runs_never_overlap ON tidemark.runs USING btree (bus_id) WHERE (finished_at IS NULL);


CREATE INDEX sealed_batches_bus_id_last_id_idx ON tidemark.sealed_batches USING btree (bus_id, last_id);


CREATE INDEX set_aside_partition_id_kafka_offset_idx ON tidemark.set_aside USING btree (partition_id, kafka_offset);


CREATE UNIQUE INDEX tokens_have_distinct_names ON tidemark.tokens USING btree (lower(name));


CREATE INDEX unsent_bus_id_id_idx ON tidemark.unsent USING btree (bus_id, id);


CREATE INDEX unsent_by_key ON tidemark.unsent USING btree (bus_id, key_hash, status) WHERE (status = ANY (ARRAY['failed'::text, 'held'::text, 'released'::text]));


CREATE INDEX unsent_released ON tidemark.unsent USING btree (bus_id, id) WHERE (status = 'released'::text);


CREATE UNIQUE INDEX users_have_distinct_identities ON tidemark.users USING btree (issuer, subject) WHERE (issuer <> ''::text);


CREATE UNIQUE INDEX users_have_distinct_names ON tidemark.users USING btree (lower(name));


ALTER INDEX tidemark.batches_pkey ATTACH PARTITION tidemark.batches_1_pkey;


ALTER INDEX tidemark.batches_stored_at_idx ATTACH PARTITION tidemark.batches_1_stored_at_idx;


ALTER INDEX tidemark.batches_pkey ATTACH PARTITION tidemark.batches_kept_pkey;


ALTER INDEX tidemark.batches_stored_at_idx ATTACH PARTITION tidemark.batches_kept_stored_at_idx;


CREATE TRIGGER tidemark_capture_4_6adbb9af_0 AFTER INSERT OR DELETE OR UPDATE ON app.parcels FOR EACH ROW EXECUTE FUNCTION tidemark.capture_4_6adbb9af_0();


CREATE TRIGGER tidemark_capture_4_6adbb9af_0_truncate BEFORE TRUNCATE ON app.parcels FOR EACH STATEMENT EXECUTE FUNCTION tidemark.capture_4_6adbb9af_0();


CREATE TRIGGER tidemark_capture_4_6adbb9af_1 AFTER INSERT OR DELETE OR UPDATE ON app.parcel_items FOR EACH ROW EXECUTE FUNCTION tidemark.capture_4_6adbb9af_1();


CREATE TRIGGER tidemark_capture_4_6adbb9af_1_truncate BEFORE TRUNCATE ON app.parcel_items FOR EACH STATEMENT EXECUTE FUNCTION tidemark.capture_4_6adbb9af_1();


CREATE TRIGGER follow_delete AFTER DELETE ON tidemark.positions REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.follow_register_edit();


CREATE TRIGGER follow_insert AFTER INSERT ON tidemark.positions REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.follow_register_edit();


CREATE TRIGGER follow_truncate BEFORE TRUNCATE ON tidemark.positions FOR EACH STATEMENT WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.follow_register_edit();


CREATE TRIGGER follow_update AFTER UPDATE ON tidemark.positions REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.follow_register_edit();


CREATE TRIGGER journal_edit BEFORE INSERT OR DELETE OR UPDATE ON tidemark.positions FOR EACH ROW WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.journal_position_edit();


CREATE TRIGGER rewrite_routing AFTER INSERT OR DELETE OR TRUNCATE ON tidemark.producer_topics FOR EACH STATEMENT EXECUTE FUNCTION tidemark.rewrite_routing();


ALTER TABLE ONLY tidemark.backfills
    ADD CONSTRAINT backfills_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.producers(bus_id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.bus_topics
    ADD CONSTRAINT bus_topics_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.buses
    ADD CONSTRAINT buses_cluster_id_fkey FOREIGN KEY (cluster_id) REFERENCES tidemark.clusters(id);


ALTER TABLE ONLY tidemark.consumer_topics
    ADD CONSTRAINT consumer_topics_consumer_id_fkey FOREIGN KEY (consumer_id) REFERENCES tidemark.consumers(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.consumer_topics
    ADD CONSTRAINT consumer_topics_rule_set_id_fkey FOREIGN KEY (rule_set_id) REFERENCES tidemark.rule_sets(id);


ALTER TABLE ONLY tidemark.consumers
    ADD CONSTRAINT consumers_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id);


ALTER TABLE ONLY tidemark.consumers
    ADD CONSTRAINT consumers_dispatcher_id_fkey FOREIGN KEY (dispatcher_id) REFERENCES tidemark.dispatchers(id);


ALTER TABLE ONLY tidemark.drift
    ADD CONSTRAINT drift_rule_set_id_fkey FOREIGN KEY (rule_set_id) REFERENCES tidemark.rule_sets(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.found_topics
    ADD CONSTRAINT found_topics_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.journal
    ADD CONSTRAINT journal_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE SET NULL;


ALTER TABLE ONLY tidemark.journal
    ADD CONSTRAINT journal_former_bus_id_fkey FOREIGN KEY (former_bus_id) REFERENCES tidemark.buses(id) ON DELETE SET NULL;


ALTER TABLE ONLY tidemark.lanes
    ADD CONSTRAINT lanes_partition_id_fkey FOREIGN KEY (partition_id) REFERENCES tidemark.partitions(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.module_turns
    ADD CONSTRAINT module_turns_module_id_fkey FOREIGN KEY (module_id) REFERENCES tidemark.modules(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.partitions
    ADD CONSTRAINT partitions_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.positions
    ADD CONSTRAINT positions_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id);


ALTER TABLE ONLY tidemark.producer_topics
    ADD CONSTRAINT producer_topics_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.producers(bus_id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.producers
    ADD CONSTRAINT producers_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.producers
    ADD CONSTRAINT producers_dispatcher_id_fkey FOREIGN KEY (dispatcher_id) REFERENCES tidemark.dispatchers(id);


ALTER TABLE ONLY tidemark.receipts
    ADD CONSTRAINT receipts_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.producers(bus_id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.run_workers
    ADD CONSTRAINT run_workers_run_id_fkey FOREIGN KEY (run_id) REFERENCES tidemark.runs(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.run_workers
    ADD CONSTRAINT run_workers_worker_id_fkey FOREIGN KEY (worker_id) REFERENCES tidemark.workers(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.runs
    ADD CONSTRAINT runs_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.samples
    ADD CONSTRAINT samples_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.sealed_batches
    ADD CONSTRAINT sealed_batches_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.producers(bus_id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.selected
    ADD CONSTRAINT selected_selection_id_fkey FOREIGN KEY (selection_id) REFERENCES tidemark.selections(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.sessions
    ADD CONSTRAINT sessions_user_id_fkey FOREIGN KEY (user_id) REFERENCES tidemark.users(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.topic_samples
    ADD CONSTRAINT topic_samples_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.unsent
    ADD CONSTRAINT unsent_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.producers(bus_id) ON DELETE CASCADE;


