-- +goose Up
-- A reason is a code with arguments. The column reason keeps its English wording, for the view tidemark.inbox.
-- A row that has a reason and no code was written by storage format 1.
alter table tidemark.exceptions
    add reason_code   text,
    add reason_args   jsonb,
    -- The message of the same partition that a held one waits for.
    add blocker_batch bigint,
    add blocker_index integer;

update tidemark.exceptions
set reason_code = 'held', blocker_batch = split_part(reason, '-', 2)::bigint, blocker_index = split_part(reason, '-', 3)::integer
where status = 'held' and reason ~ '^Held behind message \d+-\d+-\d+$';

-- Format 1 took a port in a service's address for one of the message's values. Old and new failures must share a cause.
update tidemark.exceptions
set cause = substring(reason from '^HTTP \d+ from \S*[^\s:]') || coalesce(substring(cause from ': .*'), '')
where cause ~ '^HTTP \d+ from ' and reason ~ '^HTTP \d+ from \S';
