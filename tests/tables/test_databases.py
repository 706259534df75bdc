"""Models that are built from a real PostgreSQL, SQLite and DuckDB."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import duckdb
import pandas as pd
import pytest
from adbc_driver_postgresql import dbapi

from recsys import Recommender
from recsys.datasets import sample_folder
from recsys.errors import InputError
from scripts.benchmarks.local_postgres import PASSWORD, local_postgres, programs
from tests.conftest import skip_or_fail_in_ci
from tests.web.running import eventually, running, serve

USER = "0b9f3c1e-8a47-4c2d-9e55-1f6a7d3b2c90"
SCHEMA = f"""
drop table if exists orders, products;
create table products (sku numeric(12, 3), title varchar(40), tags text[], price numeric(8, 2),
    in_stock boolean, added date);
insert into products values (1, 'Red mug', '{{mug,clay}}', 8.50, true, '2024-01-02'),
    (20, 'Blue mug', '{{mug}}', null, false, null), (300, 'Bow saw', '{{saw}}', 20, true, null);
create table orders (customer uuid, sku bigint, quantity smallint, created_at timestamptz);
insert into orders values ('{USER}', 1, 2, '2024-03-01 12:00+02'), ('{USER}', 20, 1, now()),
    (gen_random_uuid(), 20, 1, now()), (gen_random_uuid(), 300, 1, now())
"""
QUERIES = {"ratings_query": "select * from orders", "items_query": "select * from products"}


@pytest.fixture(scope="module")
def server():
    if not programs():
        skip_or_fail_in_ci("needs PostgreSQL's initdb")
    with local_postgres() as url:
        yield url


@pytest.fixture
def url(server):
    execute(server, *SCHEMA.split(";"))
    return server


def execute(url, *statements):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def holds_password(text):
    return any(part in text for part in (PASSWORD, quote(PASSWORD, safe=""), "s3cr"))


def files_with_password(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if holds_password(path.read_bytes().decode("latin-1"))]


def test_postgresql_gives_its_types_and_a_rebuild_asks_again(url, tmp_path):
    rec = Recommender.build(tmp_path, ratings=url, **QUERIES)
    expected = {"item": 1, "title": "Red mug", "price": 8.5, "in_stock": True}
    assert rec.item(1) == expected | {"added": pd.Timestamp("2024-01-02"), "tags": ["clay", "mug"]}
    row = rec.snapshot().version.tables().ratings.iloc[0].tolist()
    assert row == [USER, 1, 2, pd.Timestamp("2024-03-01 10:00").timestamp()]
    execute(url, f"insert into orders values ('{USER}', 300, 1, now())")
    assert rec.recommend(USER)["item"].tolist() == [300]
    rec.rebuild()
    assert rec.recommend(USER).empty
    assert files_with_password(tmp_path) == []


@pytest.mark.parametrize("form", ["escaped", "as it is", "parameter", "recsys.toml"])
def test_a_password_reaches_neither_the_model_nor_a_message(url, tmp_path, cli, form):
    escaped = quote(PASSWORD, safe="")
    if form == "as it is":
        url = url.replace(escaped, PASSWORD)
    elif form == "parameter":
        url = f"{url.replace(f':{escaped}', '')}?password={escaped}"
    (tmp_path / "recsys.toml").write_text(f'ratings = "{url}"')
    source = [tmp_path] if form == "recsys.toml" else ["--ratings", url]
    model, query = tmp_path / "model", "--ratings-query"
    results = [
        cli("build", model, *source, query, "select * from nowhere"),
        cli("build", model, *source),
        cli("build", model, url),
        cli("build", model, "--ratings", url.replace("postgresql", "oracle"), query, "select 1"),
        cli(
            "build",
            model,
            "--ratings",
            url.replace("shop:", "nobody:").replace("shop@", "x@"),
            query,
            "select 1",
        ),
        cli("build", model, *source, query, "delete from orders returning *"),
        cli("build", model, *source, query, QUERIES["ratings_query"]),
    ]
    causes = "nowhere", query, "--ratings", "postgresql://", "authentication", "read-only", "4 rows"
    for result, cause in zip(results, causes, strict=True):
        assert cause in result.err
        assert not holds_password(result.err)
    assert files_with_password(model) == []


@pytest.mark.slow
def test_a_service_follows_its_database_and_outlasts_a_failure(url, tmp_path):
    model = Recommender.build(tmp_path / "model", ratings=url, **QUERIES).path
    alone = subprocess.run(
        [sys.executable, "-m", "recsys", "rebuild", model], capture_output=True, text=True
    )
    assert "PGPASSWORD" in alone.stderr
    with running(serve(model, "--rebuild-every", "1s"), tmp_path, PGPASSWORD=PASSWORD) as service:
        execute(url, "update products set price = 9 where sku = 1")
        eventually(lambda: service.http.get("/items/1").json()["price"] == 9)
        execute(url, "drop table orders")
        eventually(lambda: not service.http.get("/health").json()["last_rebuild"]["ok"])
        assert service.http.get("/items/1/similar").json()["results"][0]["title"] == "Blue mug"
    assert re.search('"orders" does not exist', service.log)
    assert not holds_password(service.log)


def test_the_composed_database_gives_the_sample_shops_model(server, tmp_path):
    data = sample_folder().parent
    tables = (data / "database/tables.sql").read_text().replace("'/shop/", f"'{data}/shop/")
    psql = [programs() / "psql", server, "--set=ON_ERROR_STOP=1", "--quiet"]
    subprocess.run(psql, input=f"drop table if exists products;\n{tables}", text=True, check=True)
    composed = Recommender.build(tmp_path / "composed", data / "database", ratings=server)
    execute(server, "drop table order_lines")
    from_files = Recommender.build(tmp_path / "files", data / "shop")
    lists = (rec.recommend("C0007", fields=["price", "in_stock"]) for rec in (composed, from_files))
    pd.testing.assert_frame_equal(*lists)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_database_in_a_file(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[kind].connect("my shop.db")) as connection:
        connection.execute("create table stars (user_id int, item_id text, rating real)")
        connection.execute("insert into stars values (1, '007', 4.5), (1, '7', 2), (2, '7', 5)")
        connection.commit()
    query = "select * from stars"
    rec = Recommender.build("model", ratings=f"{kind}:///my shop.db", ratings_query=query)
    monkeypatch.chdir("/")
    rec.rebuild()
    assert [rec.predict(1, item) for item in ("007", "7")] == [4.5, 2]
    with pytest.raises(InputError, match="cannot run the ratings query"):
        rec.rebuild(ratings=f"{kind}:///{tmp_path}/gone.db")
    assert not (tmp_path / "gone.db").exists()
