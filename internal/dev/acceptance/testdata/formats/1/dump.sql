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


INSERT INTO app.idempotency_keys VALUES ('9402cc0f27279d9258d5c28907234b30');


INSERT INTO app.lines VALUES (1, 1, 2.50);


INSERT INTO app.orders VALUES (1, 'paid', '2023-11-15 03:43:20+05:30');


INSERT INTO tidemark.alert_settings VALUES (true, 1, NULL, NULL, '', '', '', 'en', '00:15:00', '00:01:00');


INSERT INTO tidemark.batches_1 VALUES (2, 1, 2, '2026-12-25 21:13:46.79499+05:30', 'd00a517c-3645-4d89-112f-e3918fa23271', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 1, 114, '{0}', '{"2026-12-25 21:13:46.66+05:30"}', '{"\\x6b"}', '{"\\x612072657175657374"}', '{NULL}');
INSERT INTO tidemark.batches_1 VALUES (3, 1, 1, '2026-12-25 21:13:46.991169+05:30', '5d689bb7-37a0-c177-8feb-7c1f6bcbe6cc', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 2, 352, '{0,1}', '{"2026-12-25 21:13:46.639+05:30","2026-12-25 21:13:46.639+05:30"}', '{"\\x31","\\x31"}', '{"\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d","\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d"}', '{NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (3, 2, 1, '2026-12-25 21:13:46.994345+05:30', '5d689bb7-37a0-c177-8feb-7c1f6bcbe6cc', '00000000-0000-0000-0000-000000000000', 0, 2, 1, 2, 256, '{2,3}', '{"2026-12-25 21:13:46.639+05:30","2026-12-25 21:13:46.639+05:30"}', '{"\\x32","\\x32"}', '{"\\x7b226964223a322c227374617465223a22746f6f206c6f6e67227d","\\x7b226964223a322c22706169644174223a307d"}', '{NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (1, 1, 2, '2026-12-25 21:13:47.545775+05:30', '6641aae7-0081-f1be-94d3-23e4c4915048', '00000000-0000-0000-0000-000000000000', 0, 0, 1, 1, 193, '{0}', '{"2026-12-25 21:13:47.431+05:30"}', '{NULL}', '{"\\xcff0e8e2e5f2"}', '{"\\x5b7b226b6579223a2261222c2276616c7565223a2231227d2c7b226b6579223a2261222c2276616c7565223a6e756c6c7d5d"}');
INSERT INTO tidemark.batches_1 VALUES (3, 3, 1, '2026-12-25 21:13:47.740368+05:30', '5d689bb7-37a0-c177-8feb-7c1f6bcbe6cc', '00000000-0000-0000-0000-000000000000', 0, 4, 1, 2, 289, '{4,5}', '{"2026-12-25 21:13:47.431+05:30","2026-12-25 21:13:47.431+05:30"}', '{"\\x31","\\x33"}', '{"\\x7b226964223a312c227374617465223a22d094d0b0222c22706169644174223a313730303030303030303030302c226c696e6573223a5b7b227072696365223a322e35307d5d7d","\\x7b226964223a337d"}', '{NULL,NULL}');
INSERT INTO tidemark.batches_1 VALUES (1, 2, 2, '2026-12-25 21:13:47.974701+05:30', '6641aae7-0081-f1be-94d3-23e4c4915048', 'cfa1a004-8b78-4408-88a9-d9b442e58099', 1, 1, 1, 1, 193, '{0}', '{"2026-12-25 21:13:47.431+05:30"}', '{NULL}', '{"\\xcff0e8e2e5f2"}', '{"\\x5b7b226b6579223a2261222c2276616c7565223a2231227d2c7b226b6579223a2261222c2276616c7565223a6e756c6c7d5d"}');


INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'notes', 1, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'requests', 3, false, 0);
INSERT INTO tidemark.bus_topics OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 2, true, 1);


INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (1, 'erp', 1, 'erp-group', 'CRON_TZ=Europe/Moscow 0 3 * * *', 'beginning', true, '[{"key": "client.rack", "value": "a"}]', false, NULL);
INSERT INTO tidemark.buses OVERRIDING SYSTEM VALUE VALUES (2, 'resting', 1, 'resting', '', 'end', false, '[]', false, NULL);


INSERT INTO tidemark.clusters OVERRIDING SYSTEM VALUE VALUES (1, 'main', '{kafka.invalid:9092}', '[{"key": "client.id", "value": "of-the-cluster"}, {"key": "heartbeat.interval.ms", "value": "200"}]');


INSERT INTO tidemark.consumer_topics VALUES (1, 'orders', 0, '2020-01-01T00:00:00Z', 'utf-8', NULL, NULL, 1, 'urn:orders/');
INSERT INTO tidemark.consumer_topics VALUES (2, 'notes', 0, 'earliest', 'windows-1251', 'app', 'append', NULL, '');
INSERT INTO tidemark.consumer_topics VALUES (2, 'requests', 1, 'earliest', 'utf-8', 'warehouse', 'orders/new', NULL, '');


INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (3, 'resting', 1, 2, 3000, true, false, 'partition', true, true, '[]');
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (1, 'sales', 1, 1, 100, false, true, 'key', false, true, '[{"key": "max.poll.records", "value": "2"}]');
INSERT INTO tidemark.consumers OVERRIDING SYSTEM VALUE VALUES (2, 'calls', 1, 1, 3000, false, false, 'strict', false, true, '[]');


INSERT INTO tidemark.dispatchers OVERRIDING SYSTEM VALUE VALUES (1, 'default', 1, 3);


INSERT INTO tidemark.exceptions VALUES (2, 1, 0, 2, 'failed', '\x8254c329a92850f6d539dd376f4816ee2764517da5e0235514af433164480d7a', 2, 'HTTP 400 from http://service.invalid/hs/orders/new: you sent ********', 'HTTP 400 from http://127.0.0.1:…hs/orders/new: you sent ********', NULL, 1, NULL, '2026-12-25 21:13:46.803786+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 1, 1, 1, 'cancelled', '\x6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b', 43, 'Message already processed', NULL, NULL, 0, NULL, '2026-12-25 21:13:47.103217+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 2, 0, 1, 'failed', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'field state does not fit column state (character varying(5)): value too long for type character varying(5); the value is too long', 'field state does not fit column state (character varying(5)): value too long for type character varying(5)', NULL, 1, NULL, '2026-12-25 21:13:47.125629+05:30');
INSERT INTO tidemark.exceptions VALUES (3, 2, 1, 1, 'held', '\xd4735e3a265e16eee03f59718b9b5d03019c07d8b6c51f90da3a666eec13ab35', 20, 'Held behind message 3-2-0', NULL, NULL, 0, NULL, '2026-12-25 21:13:47.125629+05:30');
INSERT INTO tidemark.exceptions VALUES (1, 1, 0, 2, 'cancelled', NULL, 0, 'A reset reads this offset again', NULL, NULL, 0, NULL, '2026-12-25 21:13:47.82997+05:30');


INSERT INTO tidemark.hashes VALUES (2, '2026-12-25 21:13:47.103217+05:30', 1, 0, '5d689bb7-37a0-c177-8feb-7c1f6bcbe6cc', '6b86b273-ff34-fce1-9d6b-804eff5a3f57', '\x5fb52279eb9a53fe6e6521b017fe0d1e7b337d15dc673d9573a7d95c4f5e0ef2', '\x31');


INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-25 21:13:46.440645+05:30', 'info', 'change', NULL, 'admin@host', 'Created: cluster main', '{"args": [{"args": [{"literal": "main"}], "format": "cluster %v"}], "format": "Created: %v"}', '{"fields": [{"after": "main", "field": "name", "before": ""}, {"after": "kafka.invalid:9092", "field": "nodes", "before": ""}, {"after": "of-the-cluster", "field": "parameter client.id", "before": ""}, {"after": "200", "field": "parameter heartbeat.interval.ms", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-25 21:13:46.442394+05:30', 'info', 'change', NULL, 'admin@host', 'Created: bus erp', '{"args": [{"args": [{"literal": "erp"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "erp", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "CRON_TZ=Europe/Moscow 0 3 * * *", "field": "schedule", "before": ""}, {"after": "beginning", "field": "past_end", "before": ""}, {"after": "true", "field": "publish_positions", "before": ""}, {"after": "a", "field": "parameter client.rack", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-25 21:13:46.442765+05:30', 'info', 'change', NULL, 'admin@host', 'Created: bus resting', '{"args": [{"args": [{"literal": "resting"}], "format": "bus %v"}], "format": "Created: %v"}', '{"fields": [{"after": "resting", "field": "name", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "resting", "field": "group_id", "before": ""}, {"after": "end", "field": "past_end", "before": ""}, {"after": "false", "field": "publish_positions", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-25 21:13:46.443067+05:30', 'info', 'change', NULL, 'admin@host', 'Created: rule set orders', '{"args": [{"args": [{"literal": "orders"}], "format": "rule set %v"}], "format": "Created: %v"}', '{"fields": [{"after": "orders", "field": "name", "before": ""}, {"after": "Europe/Moscow", "field": "timezone", "before": ""}, {"after": "{table: app.orders, key: [id], mode: patch, delete_when: gone, columns: {id: id, paid_at: {path: paidAt, epoch: ms}, state: {path: state, default: new, map: {Да: paid}}}, rows: [{path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, price: price}}]}", "field": "object 1", "before": ""}, {"after": "{type: Справочник.Склады, table: app.orders, key: [id], deletion_type: СкладСсылка}", "field": "object 2", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-25 21:13:46.443356+05:30', 'info', 'change', NULL, 'admin@host', 'Created: module warehouse', '{"args": [{"args": [{"literal": "warehouse"}], "format": "module %v"}], "format": "Created: %v"}', '{"fields": [{"after": "warehouse", "field": "name", "before": ""}, {"after": "http://service.invalid/hs", "field": "url", "before": ""}, {"after": "20s", "field": "timeout", "before": ""}, {"after": "text/plain", "field": "header Accept", "before": ""}, {"after": "********", "field": "header Authorization", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-25 21:13:46.44372+05:30', 'info', 'change', NULL, 'admin@host', 'Created: dispatcher default', '{"args": [{"args": [{"literal": "default"}], "format": "dispatcher %v"}], "format": "Created: %v"}', '{"fields": [{"after": "default", "field": "name", "before": ""}, {"after": "1", "field": "transport_threads", "before": ""}, {"after": "3", "field": "processing_threads", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (7, '2026-12-25 21:13:46.444235+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "sales", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "100", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "true", "field": "idempotent", "before": ""}, {"after": "key", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "2", "field": "parameter max.poll.records", "before": ""}, {"after": "rules orders, format urn:orders/, start 2020-01-01T00:00:00Z, encoding utf-8", "field": "topic orders", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (8, '2026-12-25 21:13:46.444504+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer calls', '{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "calls", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "erp-group", "field": "group_id", "before": ""}, {"after": "3000", "field": "wait_timeout_ms", "before": ""}, {"after": "false", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "strict", "field": "order", "before": ""}, {"after": "false", "field": "reading_blocked", "before": ""}, {"after": "false", "field": "processing_blocked", "before": ""}, {"after": "handler app.append, start earliest, encoding windows-1251", "field": "topic notes", "before": ""}, {"after": "handler warehouse.orders/new, start earliest, encoding utf-8", "field": "topic requests", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (9, '2026-12-25 21:13:46.445031+05:30', 'info', 'change', NULL, 'admin@host', 'Created: consumer resting', '{"args": [{"args": [{"literal": "resting"}], "format": "consumer %v"}], "format": "Created: %v"}', '{"fields": [{"after": "resting", "field": "name", "before": ""}, {"after": "default", "field": "dispatcher", "before": ""}, {"after": "main", "field": "cluster", "before": ""}, {"after": "resting", "field": "group_id", "before": ""}, {"after": "3000", "field": "wait_timeout_ms", "before": ""}, {"after": "true", "field": "binary", "before": ""}, {"after": "false", "field": "idempotent", "before": ""}, {"after": "partition", "field": "order", "before": ""}, {"after": "true", "field": "reading_blocked", "before": ""}, {"after": "true", "field": "processing_blocked", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (10, '2026-12-25 21:13:46.631428+05:30', 'info', 'access', NULL, 'admin@host', 'Created: user operator', '{"args": [{"args": [{"literal": "operator"}], "format": "user %v"}], "format": "Created: %v"}', '{"fields": [{"after": "operator", "field": "name", "before": ""}, {"after": "operator", "field": "role", "before": ""}, {"after": "********", "field": "password", "before": ""}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (11, '2026-12-25 21:13:46.713329+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (12, '2026-12-25 21:13:47.230042+05:30', 'info', 'run', 1, NULL, 'Run completed: 5 read, 2 processed', '{"args": [{"format": "completed"}, {"literal": "5"}, {"literal": "2"}], "format": "Run %v: %v read, %v processed"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (13, '2026-12-25 21:13:47.358961+05:30', 'info', 'change', NULL, 'admin@host', 'Changed: consumer sales', '{"args": [{"args": [{"literal": "sales"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (14, '2026-12-25 21:13:47.430722+05:30', 'info', 'change', NULL, 'admin@host', 'Changed: consumer calls', '{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v"}], "format": "Changed: %v"}', '{"fields": [{"after": "true", "field": "processing_blocked", "before": "false"}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (15, '2026-12-25 21:13:47.501287+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (16, '2026-12-25 21:13:47.77097+05:30', 'info', 'run', 1, NULL, 'Run completed: 3 read, 0 processed; left out: consumer calls has processing blocked; consumer sales has processing blocked', '{"args": [{"args": [{"format": "completed"}, {"literal": "3"}, {"literal": "0"}], "format": "Run %v: %v read, %v processed"}, {"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}], "format": "%v; %v"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (17, '2026-12-25 21:13:47.850738+05:30', 'info', 'reset', 1, 'admin@host', 'Positions reset: notes:0 1 → 0', '{"args": [{"literal": "notes:0 1 → 0"}], "format": "Positions reset: %v"}', '{"moves": [{"to": 0, "from": 1, "topic": "notes", "partition": 0}], "messages": [{"count": 1, "topic": "notes", "offsets": "{[0,1)}", "partition": 0}]}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (18, '2026-12-25 21:13:47.893095+05:30', 'info', 'change', 1, 'admin@host', 'One run requested', '{"format": "One run requested"}', '{}', 1, NULL);
INSERT INTO tidemark.journal OVERRIDING SYSTEM VALUE VALUES (19, '2026-12-25 21:13:48.184054+05:30', 'info', 'run', 1, NULL, 'Run completed: 1 read, 0 processed; left out: consumer calls has processing blocked; consumer sales has processing blocked', '{"args": [{"args": [{"format": "completed"}, {"literal": "1"}, {"literal": "0"}], "format": "Run %v: %v read, %v processed"}, {"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}], "format": "%v; %v"}', '{}', 1, NULL);


INSERT INTO tidemark.lanes VALUES (2, 0, 1, 2, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 0, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 3, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 6, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 9, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 12, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 15, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 18, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 21, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 24, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 27, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 30, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 33, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 36, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 39, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 42, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 45, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 48, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (1, 0, 1, 2, 0, 1, 0);
INSERT INTO tidemark.lanes VALUES (3, 1, 64, 3, 0, 2, 0);
INSERT INTO tidemark.lanes VALUES (3, 4, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 7, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 10, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 13, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 16, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 19, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 22, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 25, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 28, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 31, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 34, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 37, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 40, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 43, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 46, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 2, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 5, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 8, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 11, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 14, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 17, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 20, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 23, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 26, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 29, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 32, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 35, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 38, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 41, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 44, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 47, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 51, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 54, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 57, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 60, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 63, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 49, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 52, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 55, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 58, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 61, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 50, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 53, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 56, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 59, 64, 3, 0, 0, 0);
INSERT INTO tidemark.lanes VALUES (3, 62, 64, 3, 0, 0, 0);


INSERT INTO tidemark.migrations VALUES (1, 0, true, '2026-12-25 21:13:46.094021');
INSERT INTO tidemark.migrations VALUES (2, 1, true, '2026-12-25 21:13:46.104874');
INSERT INTO tidemark.migrations VALUES (3, 2, true, '2026-12-25 21:13:46.149761');
INSERT INTO tidemark.migrations VALUES (4, 3, true, '2026-12-25 21:13:46.173171');
INSERT INTO tidemark.migrations VALUES (5, 4, true, '2026-12-25 21:13:46.200567');
INSERT INTO tidemark.migrations VALUES (6, 5, true, '2026-12-25 21:13:46.246399');
INSERT INTO tidemark.migrations VALUES (7, 6, true, '2026-12-25 21:13:46.256905');


INSERT INTO tidemark.modules OVERRIDING SYSTEM VALUE VALUES (1, 'warehouse', 'http://service.invalid/hs', '00:00:20', '[{"key": "Accept", "value": "text/plain", "header": true}, {"key": "Authorization", "header": true, "sealed": "CaxoDG2/iHLrjkNNOHV5/CGB1QgGut9uL0M9oPu276ENlM0Ae4kwGA4="}]');


INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (1, 1, 'notes', 0, NULL, 2, 2, 2, 0, 'cfa1a004-8b78-4408-88a9-d9b442e58099', 1);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (2, 1, 'requests', 0, NULL, 2, 1, 1, 0, '00000000-0000-0000-0000-000000000000', 0);
INSERT INTO tidemark.partitions OVERRIDING SYSTEM VALUE VALUES (3, 1, 'orders', 0, NULL, 1, 3, 6, 0, '00000000-0000-0000-0000-000000000000', 0);


INSERT INTO tidemark.positions VALUES ('2026-12-25 20:30:00+05:30', 1, 'requests', 0, 1, '2026-12-25 21:13:46.799503+05:30', 'd00a517c-3645-4d89-112f-e3918fa23271', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-25 20:30:00+05:30', 1, 'orders', 0, 6, '2026-12-25 21:13:47.74109+05:30', '5d689bb7-37a0-c177-8feb-7c1f6bcbe6cc', 0);
INSERT INTO tidemark.positions VALUES ('2026-12-25 20:30:00+05:30', 1, 'notes', 0, 1, '2026-12-25 21:13:47.981048+05:30', '6641aae7-0081-f1be-94d3-23e4c4915048', 0);


INSERT INTO tidemark.rule_sets OVERRIDING SYSTEM VALUE VALUES (1, 'orders', 'Europe/Moscow', '[{"key": ["id"], "mode": "patch", "rows": [{"path": "lines", "table": "app.lines", "parent": [{"column": "order_id", "parent": "id"}], "columns": [{"path": "$index", "column": "line"}, {"path": "price", "column": "price"}]}], "table": "app.orders", "columns": [{"path": "id", "column": "id"}, {"path": "paidAt", "epoch": "ms", "column": "paid_at"}, {"map": {"Да": "paid"}, "path": "state", "column": "state", "default": "new"}], "delete_when": "gone"}, {"key": ["id"], "type": "Справочник.Склады", "table": "app.orders", "deletion_type": "СкладСсылка"}]');


INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'once', '2026-12-25 21:13:46.708824+05:30', '2026-12-25 21:13:46.708824+05:30', false, '2026-12-25 21:13:47.210572+05:30', 'completed', '{}', 0, 0, 5, 2);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 'once', '2026-12-25 21:13:47.498494+05:30', '2026-12-25 21:13:47.498494+05:30', false, '2026-12-25 21:13:47.767035+05:30', 'completed', '{"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}', 5, 2, 8, 2);
INSERT INTO tidemark.runs OVERRIDING SYSTEM VALUE VALUES (3, 1, 'once', '2026-12-25 21:13:47.889297+05:30', '2026-12-25 21:13:47.889297+05:30', false, '2026-12-25 21:13:48.171164+05:30', 'completed', '{"args": [{"args": [{"args": [{"literal": "calls"}], "format": "consumer %v has processing blocked"}], "format": "left out: %v"}, {"args": [{"literal": "sales"}], "format": "consumer %v has processing blocked"}], "format": "%v; %v"}', 8, 3, 9, 3);


INSERT INTO tidemark.segments VALUES (1, '2026-12-25 21:13:46.200567+05:30', NULL);


INSERT INTO tidemark.settings VALUES (true, 1798213427413196, 1000000, 100, '36500 days', '36500 days', '36500 days');


INSERT INTO tidemark.users OVERRIDING SYSTEM VALUE VALUES (1, 'operator', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$SVXd+TlF+JVccHwRgFOf+g$tGB0oJ1MUYo9uJrkX1SvuTbGGdGDJFPRKn4/qNbhgBo', 1, NULL);


SELECT pg_catalog.setval('app.calls_n_seq', 1, false);


SELECT pg_catalog.setval('tidemark.alert_outbox_id_seq', 1, false);


SELECT pg_catalog.setval('tidemark.bus_topics_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.buses_id_seq', 2, true);


SELECT pg_catalog.setval('tidemark.clusters_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.consumers_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.dispatchers_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.journal_id_seq', 19, true);


SELECT pg_catalog.setval('tidemark.migrations_id_seq', 7, true);


SELECT pg_catalog.setval('tidemark.modules_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.partitions_id_seq', 9, true);


SELECT pg_catalog.setval('tidemark.rule_sets_id_seq', 1, true);


SELECT pg_catalog.setval('tidemark.runs_id_seq', 3, true);


SELECT pg_catalog.setval('tidemark.users_id_seq', 1, true);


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


