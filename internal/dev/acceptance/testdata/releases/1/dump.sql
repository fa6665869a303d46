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


CREATE FUNCTION app.take(m tidemark.message) RETURNS void
    LANGUAGE plpgsql
    AS $$
	declare
	    trouble text := (select code from app.troubles where starts_with(m.body, prefix));
	begin
	    if trouble is not null then raise 'cannot take %', m.body using errcode = trouble; end if;
	    insert into app.calls (consumer, topic, partition, kafka_offset, key, body) values (m.consumer, m.topic, m.partition, m.kafka_offset, m.key, m.body);
	end $$;


CREATE FUNCTION tidemark.as_text(bytes bytea) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
begin
    return convert_from(bytes, 'UTF8');
exception when character_not_in_repertoire or untranslatable_character then
    return null;
end $$;


CREATE FUNCTION tidemark.header(m tidemark.message, name text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN (SELECT (e.h ->> 'value'::text) FROM jsonb_array_elements((header.m).headers) WITH ORDINALITY e(h, n) WHERE ((e.h ->> 'key'::text) = header.name) ORDER BY e.n DESC LIMIT 1);


COMMENT ON FUNCTION tidemark.header(m tidemark.message, name text) IS 'The text of the last header with that name.';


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


CREATE FUNCTION tidemark.require_distinct(keys bigint, distinct_keys bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if keys <> distinct_keys then
        raise cardinality_violation using message = 'one message patches a row twice, under two spellings of its key';
    end if;
end $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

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


CREATE TABLE app.customers (
    id integer NOT NULL
);


CREATE TABLE app.lines (
    order_id integer,
    line integer,
    sku text
);


CREATE TABLE app.orders (
    id integer NOT NULL,
    state character varying(5),
    customer integer
);


CREATE TABLE app.troubles (
    prefix text,
    code text
);


CREATE TABLE tidemark.alert_outbox (
    id bigint NOT NULL,
    channel text NOT NULL,
    notice jsonb NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    failure jsonb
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
    group_id text NOT NULL,
    schedule text NOT NULL,
    past_end text NOT NULL,
    publish_positions boolean NOT NULL,
    parameters jsonb NOT NULL,
    started boolean DEFAULT false NOT NULL,
    next_run_at timestamp with time zone,
    CONSTRAINT buses_past_end_check CHECK ((past_end = ANY (ARRAY['end'::text, 'beginning'::text])))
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
    CONSTRAINT consumers_message_order_check CHECK ((message_order = ANY (ARRAY['partition'::text, 'strict'::text, 'key'::text])))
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
    CONSTRAINT exceptions_status_check CHECK ((status = ANY (ARRAY['new'::text, 'retrying'::text, 'failed'::text, 'held'::text, 'cancelled'::text])))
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
    replay_until bigint DEFAULT 0 NOT NULL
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


CREATE TABLE tidemark.modules (
    id bigint NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    timeout interval NOT NULL,
    headers jsonb NOT NULL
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


CREATE TABLE tidemark.rule_sets (
    id bigint NOT NULL,
    name text NOT NULL,
    timezone text NOT NULL,
    objects jsonb NOT NULL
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


CREATE TABLE tidemark.segments (
    id integer NOT NULL,
    opened_at timestamp with time zone DEFAULT now() NOT NULL,
    closed_at timestamp with time zone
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
    CONSTRAINT settings_backlog_limit_check CHECK ((backlog_limit > 0)),
    CONSTRAINT settings_hash_retention_check CHECK ((hash_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_journal_retention_check CHECK ((journal_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_message_retention_check CHECK ((message_retention >= '00:00:00'::interval)),
    CONSTRAINT settings_only_row_check CHECK (only_row),
    CONSTRAINT settings_position_history_check CHECK ((position_history > 0))
);


CREATE TABLE tidemark.users (
    id bigint NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    password_hash text NOT NULL,
    revision bigint DEFAULT 1 NOT NULL,
    signed_in_at timestamp with time zone,
    CONSTRAINT users_role_check CHECK ((role = ANY (ARRAY['viewer'::text, 'operator'::text, 'admin'::text])))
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
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE ONLY tidemark.batches ATTACH PARTITION tidemark.batches_1 FOR VALUES IN (1);


ALTER TABLE ONLY tidemark.batches ATTACH PARTITION tidemark.batches_kept FOR VALUES IN (0);


INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (2, 'steps', 'steps', 0, 0, 'a', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (5, 'events', 'events', 0, 0, '0', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (8, 'events', 'events', 0, 2, '4', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (9, 'events', 'events', 0, 3, '6', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (10, 'events', 'events', 0, 6, '12', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (11, 'events', 'events', 0, 10, '0', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (12, 'events', 'events', 0, 12, '4', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (13, 'events', 'events', 0, 13, '6', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (14, 'events', 'events', 0, 16, '12', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (15, 'events', 'events', 0, 20, '0', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (16, 'events', 'events', 0, 22, '4', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (17, 'events', 'events', 0, 23, '6', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (18, 'events', 'events', 0, 26, '12', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (19, 'events', 'events', 0, 30, '0', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (20, 'events', 'events', 0, 32, '4', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (21, 'events', 'events', 0, 33, '6', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (22, 'events', 'events', 0, 36, '12', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (26, 'events', 'events', 1, 0, '1', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (27, 'events', 'events', 1, 2, '5', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (28, 'events', 'events', 1, 5, '11', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (29, 'events', 'events', 1, 6, '13', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (30, 'events', 'events', 1, 10, '1', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (31, 'events', 'events', 1, 12, '5', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (32, 'events', 'events', 1, 15, '11', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (33, 'events', 'events', 1, 16, '13', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (34, 'events', 'events', 1, 20, '1', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (35, 'events', 'events', 1, 22, '5', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (36, 'events', 'events', 1, 25, '11', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (37, 'events', 'events', 1, 26, '13', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (38, 'events', 'events', 1, 30, '1', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (39, 'events', 'events', 1, 32, '5', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (40, 'events', 'events', 1, 35, '11', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (41, 'events', 'events', 1, 36, '13', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (42, 'events', 'events', 0, 1, '2', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (43, 'events', 'events', 0, 4, '8', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (44, 'events', 'events', 0, 11, '2', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (45, 'events', 'events', 0, 14, '8', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (46, 'events', 'events', 0, 21, '2', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (47, 'events', 'events', 0, 24, '8', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (48, 'events', 'events', 0, 31, '2', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (49, 'events', 'events', 0, 34, '8', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (52, 'events', 'events', 1, 3, '7', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (53, 'events', 'events', 1, 4, '9', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (54, 'events', 'events', 1, 8, '17', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (57, 'events', 'events', 1, 9, '19', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (58, 'events', 'events', 1, 19, '19', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (59, 'events', 'events', 1, 29, '19', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (60, 'events', 'events', 1, 39, '19', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (61, 'events', 'events', 0, 7, '14', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (62, 'events', 'events', 0, 8, '16', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (63, 'events', 'events', 0, 17, '14', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (64, 'events', 'events', 0, 18, '16', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (65, 'events', 'events', 0, 27, '14', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (66, 'events', 'events', 0, 28, '16', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (67, 'events', 'events', 0, 37, '14', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (68, 'events', 'events', 0, 38, '16', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (69, 'events', 'events', 1, 13, '7', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (70, 'events', 'events', 1, 14, '9', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (71, 'events', 'events', 1, 23, '7', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (72, 'events', 'events', 1, 24, '9', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (73, 'events', 'events', 1, 33, '7', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (74, 'events', 'events', 1, 34, '9', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (75, 'events', 'events', 1, 1, '3', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (76, 'events', 'events', 1, 7, '15', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (77, 'events', 'events', 0, 5, '10', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (78, 'events', 'events', 0, 9, '18', '0');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (79, 'events', 'events', 1, 17, '15', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (80, 'events', 'events', 1, 27, '15', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (81, 'events', 'events', 1, 37, '15', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (82, 'events', 'events', 0, 19, '18', '1');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (83, 'events', 'events', 0, 29, '18', '2');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (84, 'events', 'events', 0, 39, '18', '3');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (88, 'events', 'events', 0, 57, '14', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (89, 'events', 'events', 0, 58, '16', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (90, 'events', 'events', 0, 67, '14', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (91, 'events', 'events', 0, 68, '16', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (92, 'events', 'events', 0, 50, '0', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (93, 'events', 'events', 0, 52, '4', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (94, 'events', 'events', 0, 53, '6', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (95, 'events', 'events', 0, 56, '12', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (96, 'events', 'events', 0, 60, '0', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (97, 'events', 'events', 0, 62, '4', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (98, 'events', 'events', 0, 63, '6', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (99, 'events', 'events', 0, 66, '12', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (100, 'events', 'events', 0, 70, '0', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (101, 'events', 'events', 0, 72, '4', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (102, 'events', 'events', 0, 73, '6', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (103, 'events', 'events', 0, 76, '12', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (104, 'events', 'events', 0, 77, '14', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (105, 'events', 'events', 0, 78, '16', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (106, 'events', 'events', 1, 59, '19', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (107, 'events', 'events', 1, 69, '19', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (108, 'events', 'events', 1, 79, '19', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (120, 'events', 'events', 1, 50, '1', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (121, 'events', 'events', 1, 52, '5', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (122, 'events', 'events', 1, 55, '11', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (123, 'events', 'events', 1, 56, '13', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (124, 'events', 'events', 1, 60, '1', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (125, 'events', 'events', 1, 62, '5', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (126, 'events', 'events', 1, 65, '11', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (127, 'events', 'events', 1, 66, '13', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (128, 'events', 'events', 1, 70, '1', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (129, 'events', 'events', 1, 72, '5', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (130, 'events', 'events', 1, 75, '11', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (131, 'events', 'events', 1, 76, '13', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (109, 'events', 'events', 1, 53, '7', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (110, 'events', 'events', 1, 54, '9', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (113, 'events', 'events', 1, 63, '7', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (114, 'events', 'events', 1, 64, '9', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (117, 'events', 'events', 1, 73, '7', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (118, 'events', 'events', 1, 74, '9', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (111, 'events', 'events', 1, 57, '15', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (112, 'events', 'events', 1, 67, '15', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (115, 'events', 'events', 1, 77, '15', '6');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (116, 'events', 'events', 0, 59, '18', '4');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (119, 'events', 'events', 0, 69, '18', '5');
INSERT INTO app.calls OVERRIDING SYSTEM VALUE VALUES (132, 'events', 'events', 0, 79, '18', '6');


INSERT INTO app.lines VALUES (1, 1, 'a');
INSERT INTO app.lines VALUES (1, 2, 'b');
INSERT INTO app.lines VALUES (4, 1, 'd');


INSERT INTO app.orders VALUES (1, 'new', NULL);
INSERT INTO app.orders VALUES (4, NULL, NULL);


INSERT INTO app.troubles VALUES ('bad', 'raise_exception');
INSERT INTO app.troubles VALUES ('stall', 'disk_full');


INSERT INTO tidemark.alert_settings VALUES (true, 2, NULL, '\x5a105a9db3964ce4f1c4c169036c00cfbb3f2b92823c2d1215797e4cfff0d6807d77f4db46c3d224e0bfb95931eb', '7', 'http://service.invalid', '', 'en', '00:00:00', '00:00:00');


INSERT INTO tidemark.alerts VALUES ('bb2d02ae-6e53-9021-f460-931069888216', 1, 'failures', 'erp', '{"args": [{"literal": "5"}], "format": "Failed messages: %v"}', '2026-12-31 16:40:54.768375+05:30', true, NULL);
INSERT INTO tidemark.alerts VALUES ('ee4561ae-74d6-5420-e45b-b45b92030f53', 1, 'outage', 'erp', '{"args": [{"literal": "events"}, {"literal": "cannot take stall-5"}], "format": "Consumer %v waits: %v"}', '2026-12-31 16:40:59.767291+05:30', true, NULL);


INSERT INTO tidemark.attempts VALUES ('\x0fe6872d01b74fe798dec944e9503c5327743818aa157bd9fa125f6c6343af64', 0, '2026-12-31 16:55:49.828864+05:30');
INSERT INTO tidemark.attempts VALUES ('\x0f3369d26055452b30b884c1a2f1b33c8e5fbf1064a98d7d4712f7d14db8350a', 0, '2026-12-31 16:55:49.829889+05:30');
INSERT INTO tidemark.attempts VALUES ('\x4a01ed75f3ef387302303555a822dae108e80b7824465eba79b1c5849393d1ea', 0, '2026-12-31 16:55:49.831564+05:30');


INSERT INTO tidemark.batches_1 VALUES (1, 1, 2, '2026-12-31 16:40:50.134702+05:30', '11111111-1111-1111-1111-000000000002', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 3, 322, '{0,1,2}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x61","\\x62","\\x63"}', '{"\\x31","\\x6261642d32","\\x33"}', '{NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (2, 1, 1, '2026-12-31 16:40:50.302277+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 25, 2664, '{0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38"}', '{"\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x31","\\x31","\\x31","\\x31","\\x31","\\x6261642d31","\\x31","\\x31","\\x31","\\x31","\\x32","\\x32","\\x32","\\x32","\\x32"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (4, 1, 1, '2026-12-31 16:40:50.302277+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 25, 2668, '{0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39"}', '{"\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x30","\\x31","\\x6261642d31","\\x31","\\x31","\\x31","\\x31","\\x31","\\x31","\\x6261642d31","\\x31","\\x32","\\x32","\\x32","\\x32","\\x32"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (2, 2, 1, '2026-12-31 16:40:50.30714+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 25, 1, 15, 1600, '{25,26,27,28,29,30,31,32,33,34,35,36,37,38,39}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138"}', '{"\\x32","\\x32","\\x32","\\x32","\\x32","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (4, 2, 1, '2026-12-31 16:40:50.30714+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 25, 1, 15, 1600, '{25,26,27,28,29,30,31,32,33,34,35,36,37,38,39}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139"}', '{"\\x32","\\x32","\\x32","\\x32","\\x32","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (3, 1, 3, '2026-12-31 16:40:50.324086+05:30', '11111111-1111-1111-1111-000000000001', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 6, 859, '{0,1,2,3,4,5}', '{"2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30","2026-12-31 16:40:50.079+05:30"}', '{"\\x31","\\x32","\\x32","\\x33","\\x33","\\x34"}', '{"\\x7b226964223a312c227374617465223a226e6577222c226c696e6573223a5b7b22736b75223a2261227d2c7b22736b75223a2262227d5d7d","\\x7b226964223a322c227374617465223a22746f6f206c6f6e67227d","\\x7b226964223a322c227374617465223a2270616964222c226c696e6573223a5b7b22736b75223a2263227d5d7d","\\x7b226964223a332c227374617465223a226e6577222c22637573746f6d6572223a377d","\\x7b226964223a332c227374617465223a2270616964222c22637573746f6d6572223a377d","\\x7b226964223a342c226c696e6573223a5b7b22736b75223a2264227d5d7d"}', '{NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (1, 2, 2, '2026-12-31 16:40:53.849111+05:30', '11111111-1111-1111-1111-000000000002', '00000000-0000-0000-0000-000000000000', 0, 3, 1, 2, 211, '{3,4}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x61",NULL}', '{"\\x34","\\x35"}', '{NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (2, 3, 1, '2026-12-31 16:40:53.859459+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 40, 1, 25, 2666, '{40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38"}', '{"\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x35","\\x35","\\x35","\\x35","\\x7374616c6c2d35"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (4, 3, 1, '2026-12-31 16:40:53.859459+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 40, 1, 25, 2660, '{40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39"}', '{"\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x33","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x34","\\x35","\\x35","\\x35","\\x35","\\x35"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (2, 4, 1, '2026-12-31 16:40:53.873989+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 65, 1, 15, 1600, '{65,66,67,68,69,70,71,72,73,74,75,76,77,78,79}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x3130","\\x3132","\\x3134","\\x3136","\\x3138","\\x30","\\x32","\\x34","\\x36","\\x38","\\x3130","\\x3132","\\x3134","\\x3136","\\x3138"}', '{"\\x35","\\x35","\\x35","\\x35","\\x35","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (4, 4, 1, '2026-12-31 16:40:53.873989+05:30', '11111111-1111-1111-1111-000000000000', '00000000-0000-0000-0000-000000000000', 0, 65, 1, 15, 1600, '{65,66,67,68,69,70,71,72,73,74,75,76,77,78,79}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x3131","\\x3133","\\x3135","\\x3137","\\x3139","\\x31","\\x33","\\x35","\\x37","\\x39","\\x3131","\\x3133","\\x3135","\\x3137","\\x3139"}', '{"\\x35","\\x35","\\x35","\\x35","\\x35","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36","\\x36"}', '{NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (3, 2, 3, '2026-12-31 16:40:53.86855+05:30', '11111111-1111-1111-1111-000000000001', '00000000-0000-0000-0000-000000000000', 0, 6, 1, 3, 382, '{6,7,8}', '{"2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30","2026-12-31 16:40:53.843+05:30"}', '{"\\x31","\\x34","\\x35"}', '{"\\x7b226964223a312c227374617465223a2270616964222c226c696e6573223a5b7b22736b75223a2265227d5d7d",NULL,"\\x7b226964223a352c227374617465223a226e6577227d"}', '{NULL,NULL,NULL}');


INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 2, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'steps', 3, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'events', 1, true, 1);


INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (1, 'erp', 1, 'erp', '', 'end', false, '[]', true, NULL);


INSERT INTO tidemark.clusters OVERRIDING SYSTEM VALUE VALUES (1, 'main', '{kafka.invalid:9092}', '[{"key": "heartbeat.interval.ms", "value": "200"}, {"key": "max.poll.records", "value": "25"}, {"key": "sasl.mechanism", "value": "PLAIN"}, {"key": "sasl.password", "sealed": "bm9yDU1U7Aj46fHk1B0S4wbys0mEg2Oqt0iPvugAeJ0BjZ4ld62sGtWNiiC84KRf"}, {"key": "sasl.username", "value": "erp"}, {"key": "security.protocol", "value": "SASL_PLAINTEXT"}]');


INSERT INTO tidemark.consumer_topics VALUES (1, 'events', 0, 'earliest', 'utf-8', 'app', 'take', NULL, '');
INSERT INTO tidemark.consumer_topics VALUES (2, 'steps', 0, 'earliest', 'utf-8', 'app', 'take', NULL, '');
INSERT INTO tidemark.consumer_topics VALUES (3, 'orders', 0, 'earliest', 'utf-8', NULL, NULL, 1, '');


INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (1, 'events', 1, 1, 100, false, true, 'key', false, false, '[]');
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (2, 'steps', 1, 1, 100, false, false, 'strict', false, false, '[]');
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (3, 'sales', 1, 1, 100, false, false, 'partition', false, true, '[]');


INSERT INTO tidemark.dispatchers OVERRIDING SYSTEM VALUE VALUES (1, 'default', 2, 4);


INSERT INTO tidemark.exceptions VALUES (1, 1, 1, 2, 'failed', '\x3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d', 62, 'cannot take bad-2', 'cannot take bad-2', NULL, 1, NULL, '2026-12-31 16:40:50.213+05:30');
INSERT INTO tidemark.exceptions VALUES (1, 1, 2, 2, 'held', '\x2e7d2c03a9507ae265ecf5b5356885a53393a2029d241394997265a1a25aefc6', 46, 'Held behind message 1-1-1', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.235461+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 1, 18, 1, 'failed', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'cannot take bad-1', 'cannot take bad-1', NULL, 1, NULL, '2026-12-31 16:40:50.419757+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 2, 3, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.419757+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 2, 13, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.419757+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 1, 1, 3, 'failed', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'field state does not fit column state (character varying(5)): value too long for type character varying(5); the value is too long', 'field state does not fit column state (character varying(5)): value too long for type character varying(5)', NULL, 1, NULL, '2026-12-31 16:40:50.433088+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 1, 2, 3, 'held', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'Held behind message 3-1-1', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.433088+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 1, 3, 3, 'retrying', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'insert or update on table "orders" violates foreign key constraint "orders_customer_fkey"
Key (customer)=(7) is not present in table "customers".', NULL, NULL, 1, '2026-12-31 16:40:50.707225+05:30', '2026-12-31 16:40:50.433088+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 1, 4, 3, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 3-1-3', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.433088+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 1, 11, 1, 'failed', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'cannot take bad-1', 'cannot take bad-1', NULL, 1, NULL, '2026-12-31 16:40:50.43618+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 1, 21, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.43618+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 2, 6, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.43618+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 1, 15, 1, 'failed', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'cannot take bad-1', 'cannot take bad-1', NULL, 1, NULL, '2026-12-31 16:40:50.443699+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 2, 0, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.443699+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 2, 10, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:50.443699+05:30');
INSERT INTO tidemark.exceptions VALUES (1, 2, 0, 2, 'held', '\xca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb', 10, 'Held behind message 1-1-1', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.86885+05:30');
INSERT INTO tidemark.exceptions VALUES (1, 2, 1, 2, 'held', NULL, 0, 'Held behind message 1-1-1', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.86885+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 0, 1, 'cancelled', '\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', 31, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.888611+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 2, 1, 'cancelled', '\x4b227777d4dd1fc61c6f884f48641d02b4d121d3fd328cb08b5531fcacdabf8a', 11, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.888611+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 3, 1, 'cancelled', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', 39, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.888611+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 6, 1, 'cancelled', '\x6b51d431df5d7f141cbececcf79edf3dd861c3b4069f0b11661a3eefacbba918', 43, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.888611+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 7, 1, 'cancelled', '\x8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61', 5, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.884214+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 8, 1, 'cancelled', '\xb17ef6d19c7a5b1ee83b907c595526dcb1eb06db8227d650d5dda0a9f4ce8cd9', 49, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.884214+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 9, 1, 'cancelled', '\x9400f1b21cb527d7fa3d3eabba93557a18ebe7a2ca4e471cfe5e4c5b4ca7f767', 20, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.893499+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 3, 1, 'cancelled', '\x7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451', 57, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 4, 1, 'cancelled', '\x19581e27de7ced00ff1ce50b2047e7a567c76b1cbaebabe5ef03f7c3017bb5b7', 25, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 8, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 18, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 4, 3, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 4, 13, 1, 'held', '\x4523540f1504cd17100c4835e85b7eefd49911580f8efff0599a8f283be6b9e3', 5, 'Held behind message 4-1-18', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.899521+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 1, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.902141+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 7, 1, 'cancelled', '\xe629fa6598d732768f7c726b4b621285f9c3b85303900aa912017db7617d8bdb', 38, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.902141+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 11, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.902141+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 21, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.902141+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 4, 6, 1, 'held', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', 14, 'Held behind message 4-1-11', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.902141+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 0, 1, 'cancelled', '\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b', 43, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.910683+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 2, 1, 'cancelled', '\xef2d127de37b942baad06145e54b0c619a1f22327b2ebbcfbec78f5564afe39d', 47, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.910683+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 5, 1, 'cancelled', '\x4fc82b26aecb47d2868c4efbe3581732a3e7cbcc6c2efb32062c08170a05eeb8', 15, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.910683+05:30');
INSERT INTO tidemark.exceptions VALUES (4, 3, 6, 1, 'cancelled', '\x3fdba35f04dc8c462986c992bcf875546257113072a909c162f7e470e581e278', 63, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.910683+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 5, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.89769+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 9, 1, 'cancelled', '\x4ec9599fc203d176a301536c2e091a19bc852759b255bd6818810a42c5fed14a', 14, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.89769+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 3, 15, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.89769+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 4, 0, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.89769+05:30');
INSERT INTO tidemark.exceptions VALUES (2, 4, 10, 1, 'held', '\x4a44dc15364204a80fe80e9039455cc1608281820fe2b24f1e5233ade6af1dd5', 10, 'Held behind message 2-1-15', NULL, NULL, 0, NULL, '2026-12-31 16:40:53.89769+05:30');


INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:50.407407+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '2c624232-cdd2-2177-1294-dfbb310aca00', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', '\x38');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:50.407407+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', 'd4735e3a-265e-16ee-e03f-59718b9b5d03', '\x4e07408562bedb8b60ce05c1decfe3ad16b72230967de01f640b7e4729b49fce', '\x32');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:50.419757+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '4523540f-1504-cd17-100c-4835e85b7eef', '\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', '\x3137');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:50.43618+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '4e074085-62be-db8b-60ce-05c1decfe3ad', '\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', '\x33');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:50.443699+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '4a44dc15-3642-04a8-0fe8-0e9039455cc1', '\x5feceb66ffc86f38d952786c6d696c79c2dbc239dd4e91b46729d73a27fb57e9', '\x3130');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.888611+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '4b227777-d4dd-1fc6-1c6f-884f48641d02', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x34');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.888611+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '5feceb66-ffc8-6f38-d952-786c6d696c79', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x30');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.888611+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '6b51d431-df5d-7f14-1cbe-ceccf79edf3d', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3132');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.888611+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', 'e7f6c011-776e-8db7-cd33-0b54174fd76f', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x36');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.884214+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '8527a891-e224-1369-50ff-32ca212b45bc', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3134');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.884214+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', 'b17ef6d1-9c7a-5b1e-e83b-907c595526dc', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3136');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.893499+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '9400f1b2-1cb5-27d7-fa3d-3eabba93557a', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3139');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.899521+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '19581e27-de7c-ed00-ff1c-e50b2047e7a5', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x39');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.899521+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '7902699b-e42c-8a8e-46fb-bb4501726517', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x37');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.902141+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', 'e629fa65-98d7-3276-8f7c-726b4b621285', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3135');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.910683+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '3fdba35f-04dc-8c46-2986-c992bcf87554', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3133');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.910683+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '4fc82b26-aecb-47d2-868c-4efbe3581732', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3131');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.910683+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', '6b86b273-ff34-fce1-9d6b-804eff5a3f57', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x31');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.910683+05:30', 1, 1, '11111111-1111-1111-1111-000000000000', 'ef2d127d-e37b-942b-aad0-6145e54b0c61', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x35');
INSERT INTO tidemark.hashes VALUES (1, '2026-12-31 16:40:53.89769+05:30', 1, 0, '11111111-1111-1111-1111-000000000000', '4ec9599f-c203-d176-a301-536c2e091a19', '\xe7f6c011776e8db7cd330b54174fd76f7d0216b612387a5ffcfb81e6f0919683', '\x3138');


INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-31 16:40:49.316586+05:30', 'info', 'change', NULL, 'admin@host', 'Created: cluster main', '{"args": [{"args": [{"literal": "main"}], "format": "cluster %v"}], "format": "Created: %v"}', '{"fields": [{"after": "main", "field": "name", "before": ""}, {"after": "kafka.invalid:9092", "field": "nodes", "before": ""}, {"after": "200", "field": "parameter heartbeat.interval.ms", "before": ""}, {"after": "25", "field": "parameter max.poll.records", "before": ""}, {"after": "PLAIN", "field": "parameter sasl.mechanism", "before": ""}, {"after": "********", "field": "parameter sasl.password", "before": ""}, {"after": "erp", "field": "parameter sasl.username", "before": ""}, {"after": "SASL_PLAINTEXT", "field": "parameter security.protocol", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-31 16:40:49.316897+05:30', 'info', 'change', NULL, 'admin@host', 'Created: bus erp', '{"args": [{"args": [{"literal": "erp"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "erp", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp", "field": "group_id", "before": ""}, {"after": "end", "field": "past_end", "before": ""}, {"after": "false", "field": "publish_positions", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-31 16:40:49.317051+05:30', 'info', 'change', NULL, 'admin@host', 'Created: rule set orders', '{"args": [{"args": [{"literal": "orders"}], "format": "rule set %v"}], "format": "Created: %v"}', '{"fields": [{"after": "orders", "field": "name", "before": ""}, {"after": "{table: app.orders, key: [id], rows: [{path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, sku: sku}}]}", "field": "object 1", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-31 16:40:49.317126+05:30', 'info', 'change', NULL, 'admin@host', 'Created: dispatcher default', '{"args": [{"args": [{"literal": "default"}], "format": "dispatcher %v"}], "format": "Created: %v"}', '{"fields": [{"after": "default", "field": "name", "before": ""}, {"after": "2", "field": "transport_threads", "before": ""}, {"after": "4", "field": "processing_threads", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-31 16:40:49.317184+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer events', '{"args": [{"args": [{"literal": "events"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "events", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "true", "field": "idempotent", "before": ""}, {"after": "key", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "handler app.take, start earliest, encoding utf-8", "field": "topic events", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-31 16:40:49.318698+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer steps', '{"args": [{"args": [{"literal": "steps"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "steps", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "strict", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "handler app.take, start earliest, encoding utf-8", "field": "topic steps", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (7, '2026-12-31 16:40:49.318821+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "sales", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "partition", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "rules orders, start earliest, encoding utf-8", "field": "topic orders", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (8, '2026-12-31 16:40:49.573558+05:30', 'info', 'access', NULL, 'admin@host', 'Created: user admin', '{"args": [{"args": [{"literal": "admin"}], "format": "user %v"}], "format": "Created: %v"}', '{"fields": [{"after": "admin", "field": "name", "before": ""}, {"after": "admin", "field": "role", "before": ""}, {"after": "********", "field": "password", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (9, '2026-12-31 16:40:49.679541+05:30', 'info', 'change', 1, 'admin@host', 'Start requested', '{"format": "Start requested"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (10, '2026-12-31 16:40:50.078221+05:30', 'info', 'change', NULL, 'admin', 'Changed: alerts', '{"args": [{"format": "alerts"}], "format": "Changed: %v"}', '{"fields": [{"after": "********", "field": "telegram_token", "before": ""}, {"after": "7", "field": "telegram_chat", "before": ""}, {"after": "http://service.invalid", "field": "telegram_api", "before": ""}, {"after": "0s", "field": "time_lag_limit", "before": "15m0s"}, {"after": "0s", "field": "delay", "before": "1m0s"}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (11, '2026-12-31 16:40:50.648749+05:30', 'info', 'change', NULL, 'admin@host', 'Changed: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (12, '2026-12-31 16:40:54.780435+05:30', 'warning', 'outage', 1, NULL, 'Consumer events waits: cannot take stall-5', '{"args": [{"literal": "events"}, {"literal": "cannot take stall-5"}], "format": "Consumer %v waits: %v"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (13, '2026-12-31 16:41:03.079473+05:30', 'info', 'run', 1, NULL, 'Run interrupted: 174 read, 134 processed; its worker was shut down', '{"args": [{"args": [{"format": "interrupted"}, {"literal": "174"}, {"literal": "134"}], "format": "Run %v: %v read, %v processed"}, {"format": "its worker was shut down"}], "format": "%v; %v"}', '{}', 1, NULL);


INSERT INTO tidemark.lanes VALUES (3, 0, 1, 2, 0, 2, 0);
INSERT INTO tidemark.lanes VALUES (2, 3, 64, 5, 0, 32, 0);
INSERT INTO tidemark.lanes VALUES (4, 0, 64, 5, 0, 8, 0);
INSERT INTO tidemark.lanes VALUES (2, 0, 64, 3, 0, 8, 0);
INSERT INTO tidemark.lanes VALUES (2, 4, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 8, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 12, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 16, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 20, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 24, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 28, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 32, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 36, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 40, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 44, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 2, 64, 5, 0, 9, 0);
INSERT INTO tidemark.lanes VALUES (2, 6, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 10, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 14, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 18, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 22, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 26, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 30, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 34, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 38, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 42, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 46, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 0, 1, 3, 0, 1, 0);
INSERT INTO tidemark.lanes VALUES (2, 7, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 11, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 15, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 19, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 23, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 27, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 31, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 35, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 39, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 43, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 1, 64, 5, 0, 16, 0);
INSERT INTO tidemark.lanes VALUES (2, 5, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 9, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 13, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 17, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 21, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 25, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 29, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 33, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 37, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 41, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 45, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 47, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 48, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 52, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 56, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 60, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 4, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 8, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 12, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 16, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 20, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 2, 64, 5, 0, 9, 0);
INSERT INTO tidemark.lanes VALUES (4, 6, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 10, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 14, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 18, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 22, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 26, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 30, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 34, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 24, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 28, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 32, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 36, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 51, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 55, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 59, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 63, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 49, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 53, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 57, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 61, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 1, 64, 5, 0, 17, 0);
INSERT INTO tidemark.lanes VALUES (4, 5, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 9, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 13, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 17, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 21, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 25, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 29, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 33, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 3, 64, 5, 0, 32, 0);
INSERT INTO tidemark.lanes VALUES (4, 7, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 11, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 15, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 19, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 23, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 27, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 31, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 35, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 50, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 54, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 58, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (2, 62, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 38, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 42, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 46, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 50, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 37, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 41, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 45, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 49, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 53, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 57, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 61, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 54, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 58, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 40, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 44, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 48, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 52, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 56, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 60, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 62, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 39, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 43, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 47, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 51, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 55, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 59, 64, 5, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (4, 63, 64, 5, 0, 0, 0);


INSERT INTO tidemark.migrations VALUES (1, 0, true, '2026-12-31 16:40:48.732716');
INSERT INTO tidemark.migrations VALUES (2, 1, true, '2026-12-31 16:40:48.798614');
INSERT INTO tidemark.migrations VALUES (3, 2, true, '2026-12-31 16:40:48.854201');
INSERT INTO tidemark.migrations VALUES (4, 3, true, '2026-12-31 16:40:48.906583');
INSERT INTO tidemark.migrations VALUES (5, 4, true, '2026-12-31 16:40:48.94555');
INSERT INTO tidemark.migrations VALUES (6, 5, true, '2026-12-31 16:40:48.998577');
INSERT INTO tidemark.migrations VALUES (7, 6, true, '2026-12-31 16:40:49.01935');


INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (2, 1, 'events', 0, NULL, 1, 4, 80, 0, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (4, 1, 'events', 1, NULL, 1, 4, 80, 0, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (1, 1, 'steps', 0, NULL, 2, 2, 5, 0, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (3, 1, 'orders', 0, NULL, 3, 2, 9, 0, '00000000-0000-0000-0000-000000000000', 0);


INSERT INTO tidemark.positions VALUES ('2026-12-31 16:30:00+05:30', 1, 'steps', 0, 5, '2026-12-31 16:40:53.861365+05:30', '11111111-1111-1111-1111-000000000002', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 16:30:00+05:30', 1, 'orders', 0, 9, '2026-12-31 16:40:53.874264+05:30', '11111111-1111-1111-1111-000000000001', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 16:30:00+05:30', 1, 'events', 0, 80, '2026-12-31 16:40:53.877947+05:30', '11111111-1111-1111-1111-000000000000', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-31 16:30:00+05:30', 1, 'events', 1, 80, '2026-12-31 16:40:53.878326+05:30', '11111111-1111-1111-1111-000000000000', 0);


INSERT INTO tidemark.rule_sets OVERRIDING SYSTEM VALUE VALUES (1, 'orders', '', '[{"key": ["id"], "rows": [{"path": "lines", "table": "app.lines", "parent": [{"column": "order_id", "parent": "id"}], "columns": [{"path": "$index", "column": "line"}, {"path": "sku", "column": "sku"}]}], "table": "app.orders"}]');


INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'continuous', '2026-12-31 16:40:49.894206+05:30', '2026-12-31 16:40:49.894206+05:30', false, '2026-12-31 16:41:03.075574+05:30', 'interrupted', '{"format": "its worker was shut down"}', 0, 0, 174, 134);


INSERT INTO tidemark.samples VALUES (1, '2026-12-31 16:40:45+05:30', 0, '00:00:00', false, 0, 0);
INSERT INTO tidemark.samples VALUES (1, '2026-12-31 16:40:50+05:30', 0, '00:00:00', false, 174, 134);
INSERT INTO tidemark.samples VALUES (1, '2026-12-31 16:40:55+05:30', 0, '00:00:00', false, 174, 134);


INSERT INTO tidemark.segments VALUES (1, '2026-12-31 16:40:48.94555+05:30', NULL);


INSERT INTO tidemark.sessions VALUES ('\xaaf7a567103d6f17d5b7104e8a50717782e56519f494f9906832b712405b2e41', 1, '2027-01-07 16:40:50.046324+05:30');


INSERT INTO tidemark.settings VALUES (true, 1798715450628624, 1000000, 100, '36500 days', '36500 days', '36500 days');


INSERT INTO tidemark.users OVERRIDING SYSTEM VALUE VALUES (1, 'admin', 'admin', '$argon2id$v=19$m=19456,t=2,p=1$YvLKnaqEhCgKII9kH4PmUQ$8pu6EEiJYupQIYFDu4b3Cs0en7Gd8JdDeGF4wXPk5RI', 1, '2026-12-31 16:40:50.046324+05:30');


SELECT pg_catalog.setval('app.calls_n_seq', 156, true);


SELECT pg_catalog.setval('tidemark.alert_outbox_id_seq', 2, true);


SELECT pg_catalog.setval('tidemark.bus_topics_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.buses_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.clusters_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.consumers_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.dispatchers_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.journal_id_seq', 13, true);


SELECT pg_catalog.setval('tidemark.migrations_id_seq', 7, true);


SELECT pg_catalog.setval('tidemark.modules_id_seq', 1, false);


SELECT pg_catalog.setval('tidemark.partitions_id_seq', 4, true);


SELECT pg_catalog.setval('tidemark.rule_sets_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.runs_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.users_id_seq', 1, true);


ALTER TABLE ONLY app.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);


ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.alert_outbox
    ADD CONSTRAINT alert_outbox_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.alert_settings
    ADD CONSTRAINT alert_settings_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (bus_id, kind);


ALTER TABLE ONLY tidemark.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (subject_hash);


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


ALTER TABLE ONLY tidemark.dispatchers
    ADD CONSTRAINT dispatchers_name_key UNIQUE (name);


ALTER TABLE ONLY tidemark.dispatchers
    ADD CONSTRAINT dispatchers_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.exceptions
    ADD CONSTRAINT exceptions_pkey PRIMARY KEY (partition_id, batch, index);


ALTER TABLE ONLY tidemark.hashes
    ADD CONSTRAINT hashes_pkey PRIMARY KEY (record, bus_topic_id);


ALTER TABLE ONLY tidemark.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (partition_id, lane);


ALTER TABLE ONLY tidemark.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);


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


ALTER TABLE ONLY tidemark.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_hash);


ALTER TABLE ONLY tidemark.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (only_row);


ALTER TABLE ONLY tidemark.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);


ALTER TABLE ONLY tidemark.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


CREATE INDEX batches_stored_at_idx ON ONLY tidemark.batches USING btree (stored_at);


CREATE INDEX batches_1_stored_at_idx ON tidemark.batches_1 USING btree (stored_at);


CREATE INDEX batches_kept_stored_at_idx ON tidemark.batches_kept USING btree (stored_at);


CREATE INDEX exceptions_by_key ON tidemark.exceptions USING btree (partition_id, key_hash, batch, index) WHERE (status <> 'cancelled'::text);


CREATE INDEX exceptions_by_status ON tidemark.exceptions USING btree (partition_id, status, batch, index) WHERE (status <> 'cancelled'::text);


CREATE INDEX journal_at_id_idx ON tidemark.journal USING btree (at, id);


CREATE INDEX journal_bus_id_kind_at_idx ON tidemark.journal USING btree (bus_id, kind, at);


CREATE INDEX runs_bus_id_id_idx ON tidemark.runs USING btree (bus_id, id);


CREATE UNIQUE INDEX runs_never_overlap ON tidemark.runs USING btree (bus_id) WHERE (finished_at IS NULL);


CREATE UNIQUE INDEX users_have_distinct_names ON tidemark.users USING btree (lower(name));


ALTER INDEX tidemark.batches_pkey ATTACH PARTITION tidemark.batches_1_pkey;


ALTER INDEX tidemark.batches_stored_at_idx ATTACH PARTITION tidemark.batches_1_stored_at_idx;


ALTER INDEX tidemark.batches_pkey ATTACH PARTITION tidemark.batches_kept_pkey;


ALTER INDEX tidemark.batches_stored_at_idx ATTACH PARTITION tidemark.batches_kept_stored_at_idx;


CREATE TRIGGER journal_edit BEFORE INSERT OR DELETE OR UPDATE ON tidemark.positions FOR EACH ROW WHEN ((current_setting('tidemark.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION tidemark.journal_position_edit();


ALTER TABLE ONLY app.orders
    ADD CONSTRAINT orders_customer_fkey FOREIGN KEY (customer) REFERENCES app.customers(id);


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


ALTER TABLE ONLY tidemark.journal
    ADD CONSTRAINT journal_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE SET NULL;


ALTER TABLE ONLY tidemark.lanes
    ADD CONSTRAINT lanes_partition_id_fkey FOREIGN KEY (partition_id) REFERENCES tidemark.partitions(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.partitions
    ADD CONSTRAINT partitions_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.positions
    ADD CONSTRAINT positions_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id);


ALTER TABLE ONLY tidemark.run_workers
    ADD CONSTRAINT run_workers_run_id_fkey FOREIGN KEY (run_id) REFERENCES tidemark.runs(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.run_workers
    ADD CONSTRAINT run_workers_worker_id_fkey FOREIGN KEY (worker_id) REFERENCES tidemark.workers(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.runs
    ADD CONSTRAINT runs_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.samples
    ADD CONSTRAINT samples_bus_id_fkey FOREIGN KEY (bus_id) REFERENCES tidemark.buses(id) ON DELETE CASCADE;


ALTER TABLE ONLY tidemark.sessions
    ADD CONSTRAINT sessions_user_id_fkey FOREIGN KEY (user_id) REFERENCES tidemark.users(id) ON DELETE CASCADE;


