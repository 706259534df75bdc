-- The sample shop, for compose.yaml.
create table products (
    sku text primary key, title text, category text, brand text, tags text,
    price numeric(8, 2), in_stock boolean, on_sale boolean, description text
);
create table order_lines (
    order_id int, created_at timestamp, customer_id text, sku text references products, quantity int
);
\copy products from '/shop/products.csv' csv header
\copy order_lines from '/shop/orders.csv' csv header
