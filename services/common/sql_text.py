"""Names and text, quoted for SQL as DuckDB, SQLite and Postgres all read them."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"
