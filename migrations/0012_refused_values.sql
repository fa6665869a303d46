-- +goose Up
-- +goose StatementBegin
create function tidemark.refused_values(empty_row anyelement, column_name text, texts text[])
returns table (place integer, message text, detail text) language plpgsql stable as $$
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
-- +goose StatementEnd
comment on function tidemark.refused_values is 'The texts that a column of a table would refuse, with the error of each.';
