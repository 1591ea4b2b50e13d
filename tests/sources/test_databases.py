import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from featpick.services.common.errors import LimitError
from tests.servers import wait_for

WAREHOUSE = """
create schema research;
create table patients as select n as id, 'Jane Doe' as name from generate_series(1, 2500) n;
create view research."First day" as select id from patients order by id;
create view typed as select * from (values
    ('007', 0.1::float8 + 0.2, 1.50::numeric, true, date '2026-03-04', e'a,"b"\\nü'),
    (null, null, null, null, null, null)) t(code, x, dose, died, day, "note, free");
create view timed as select * from (values
    (interval '36 hours', date 'infinity', timestamp '-infinity', timestamptz 'infinity',
        time '24:00'),
    (interval '-6 hours', date '0044-03-15 BC', timestamp '2026-03-04 05:06', null, time '08:30'))
    t(waited, ends, began, valid_to, clock);
create view hidden as select * from patients;
create view faulty as select name::int from patients;
create view slow as select pg_sleep(600)::text;
create view endless as select generate_series(1, 1e15::bigint) as n;
create sequence counter;
create view writing as select nextval('counter');
grant usage on schema research to reader;
grant select on research."First day", typed, timed, faulty, slow, endless, writing to reader;
grant all on counter to reader;
"""
VIEWS = [
    "research.First day",
    "typed",
    "timed",
    "hidden",
    "faulty",
    "slow",
    "endless",
    "writing",
    "absent",
]


@pytest.fixture(scope="module")
def owner(postgres):
    with psycopg.connect(postgres.new_database(), autocommit=True) as connection:
        if not connection.execute("select from pg_roles where rolname = 'reader'").rowcount:
            connection.execute("create role reader login password 'hunter2'")
        connection.execute(WAREHOUSE)
        yield connection


@pytest.fixture
def warehouse(owner):
    url = f"postgresql://reader:hunter2@127.0.0.1:{owner.info.port}/{owner.info.dbname}"
    return {"url": url, "views": VIEWS}


@pytest.fixture
def fetch(warehouse, fetcher):
    return fetcher({"warehouse": warehouse})


@pytest.mark.parametrize("start", ["sql:warehouse", "sql://Warehouse"])
def test_a_listed_view_is_copied_whole(start, fetch):
    assert fetch(f"{start}/research.First day").split() == [
        b"id",
        *(b"%d" % n for n in range(1, 2501)),
    ]


def test_values_keep_their_digits_and_their_text(fetch):
    assert fetch("sql:warehouse/typed").decode() == (
        'code,x,dose,died,day,"note, free"\r\n'
        '007,0.30000000000000004,1.50,True,2026-03-04,"a,""b""\nü"\r\n'
        ",,,,,\r\n"
    )


def test_intervals_are_days_and_endless_dates_keep_their_order(fetch):
    assert fetch("sql:warehouse/timed").decode().splitlines()[1:] == [
        "1.5,9999-12-31,0001-01-01,9999-12-31,24:00:00",
        "-0.25,0001-01-01,2026-03-04 05:06:00,,08:30:00",
    ]


@pytest.mark.parametrize(
    "path",
    [
        "warehouse/patients",
        "warehouse/public.typed",
        "warehouse/typed; drop table patients",
        "warehouse/typed union select * from patients",
        "warehouse/typed/../patients",
        "warehouse",
        "other/typed",
        "{url}",
    ],
)
def test_only_a_listed_view_of_a_named_connection_is_read(path, warehouse, fetch):
    shown = fetch.refuses("sql:" + path.format(**warehouse), "does not list that view|reference")
    assert "hunter2" not in shown


def test_a_misspelt_view_gets_the_nearest_name(fetch):
    fetch.refuses("sql:warehouse/typd", "Did you mean 'typed'")


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ("hidden", "role may not read"),
        ("absent", "no such view"),
        ("writing", "read-only"),
        ("faulty", r"query failed \(InvalidTextRepresentation\)"),
    ],
)
def test_a_failure_names_its_cause_but_no_cell(view, cause, fetch):
    assert "Jane Doe" not in fetch.refuses(f"sql:warehouse/{view}", cause)


def test_a_failed_connection_does_not_show_its_url(warehouse, fetcher):
    wrong = make_url(warehouse["url"]).set(password="hunter3").render_as_string(hide_password=False)
    for url in (wrong, wrong.replace("postgresql", "nosuchdriver"), "hunter3"):
        fetch = fetcher({"warehouse": {**warehouse, "url": url}})
        assert "hunter3" not in fetch.refuses("sql:warehouse/typed", "connecting failed")


def test_the_row_limit_is_exact_and_never_truncates(warehouse, fetcher):
    sources, reference = {"warehouse": warehouse}, "sql:warehouse/research.First day"
    assert len(fetcher(sources, source_max_rows=2500)(reference).split()) == 2501
    fetcher(sources, source_max_rows=2499).refuses(reference, "limit of 2,499 rows", LimitError)


def test_rows_are_streamed_so_an_endless_view_meets_the_byte_limit(warehouse, fetcher):
    fetch = fetcher({"warehouse": warehouse}, source_max_bytes=10_000, source_max_seconds=20)
    fetch.refuses("sql:warehouse/endless", "limit of 10,000 bytes", LimitError)


def test_a_slow_query_is_given_up_on_and_stops_on_the_server(warehouse, owner, fetcher):
    fetch = fetcher({"warehouse": warehouse}, source_max_seconds=0.5)
    fetch.refuses("sql:warehouse/slow", "limit of 0.5 seconds", LimitError)
    sessions = "select from pg_stat_activity where usename = 'reader'"
    wait_for(lambda: owner.execute(sessions).rowcount == 0, seconds=30)


def test_another_kind_of_database_works_through_its_sqlalchemy_url(tmp_path, fetcher):
    with closing(sqlite3.connect(tmp_path / "w.db")) as connection:
        connection.execute("create view icu as select 61 as age, 0 as died")
    fetch = fetcher({"warehouse": {"url": f"sqlite:///{tmp_path}/w.db", "views": ["icu"]}})
    assert fetch("sql:warehouse/icu") == b"age,died\r\n61,0\r\n"
