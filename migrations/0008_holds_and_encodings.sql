-- +goose Up
-- Messages that are queued again block nothing, so a search for a key's blocker must not have to pass them.
drop index tidemark.exceptions_by_key;
create index exceptions_by_key on tidemark.exceptions (partition_id, key_hash, batch, index) where status in ('failed', 'retrying', 'held');

-- +goose StatementBegin
create function tidemark.storable_by_character(utf8 bytea) returns text language plpgsql stable strict as $$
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
-- +goose StatementEnd

-- Reasons and journal entries quote messages and other systems, and recording a fault must never cause another.
create function tidemark.storable(utf8 bytea) returns text language sql stable
return case when getdatabaseencoding() = 'UTF8' then convert_from(utf8, 'UTF8') else tidemark.storable_by_character(utf8) end;
comment on function tidemark.storable is 'UTF-8 as text, with the code of each character that the encoding of this database lacks.';
