-- The application that the demo feeds: a small wholesaler.
create schema sales;
create schema billing;
create schema warehouse;

create table sales.orders (
    id         bigint primary key,
    customer   text not null,
    status     text not null,
    total      numeric(12, 2) not null,
    currency   char(3) not null,
    items      integer not null,
    created_at timestamptz not null
);

create table billing.payments (
    id       uuid primary key,
    order_id bigint not null,
    amount   numeric(12, 2) not null check (amount > 0),
    method   text not null,
    paid_at  timestamptz not null
);

create function billing.take_payment(m tidemark.message) returns text language plpgsql as $$
declare
    payment jsonb := m.body::jsonb;
begin
    if payment ->> 'method' = 'test' then
        return 'A test payment';
    end if;
    insert into billing.payments
    values (m.key::uuid, (payment ->> 'orderId')::bigint, (payment ->> 'amount')::numeric, payment ->> 'method', m.produced_at)
    on conflict do nothing;
    return null;
end $$;

create table warehouse.stock (
    sku        text primary key,
    name       text not null,
    on_hand    integer not null,
    counted_at timestamptz not null
);

create table sales.order_events (
    order_id bigint not null,
    status   text not null,
    at       timestamptz not null
);
