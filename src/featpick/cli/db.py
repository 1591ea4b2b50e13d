"""`featpick db`."""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("db", help="manage the service's database")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    upgrade = actions.add_parser("upgrade", help="create the schema, or bring it up to date")
    upgrade.set_defaults(handle=_upgrade)


def _upgrade(_args: argparse.Namespace) -> None:
    from contextlib import closing

    from featpick.services.store.settings import Settings, load
    from featpick.services.store.sql import schema
    from featpick.services.store.sql.database import Database

    with closing(Database(load(Settings))) as database:
        schema.upgrade(database)
        print(f"The database is at revision {schema.revision(database)}.")
