"""`featpick keys`. It works on the database, whether or not the service is running."""

import argparse
import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from featpick.services.store.scopes import Scope

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("keys", help="create, list and revoke API keys")
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    create = actions.add_parser("create", help="make a key, and print it this once")
    create.add_argument("name", help="whose key it is, as the audit trail will show")
    create.add_argument(
        "--scopes",
        required=True,
        nargs="+",
        action="extend",
        metavar="SCOPE",
        help=f"from: {', '.join(Scope)}",
    )
    create.set_defaults(handle=_create)
    actions.add_parser("list", help="list the keys, without secrets").set_defaults(handle=_list)
    revoke = actions.add_parser("revoke", help="refuse a key from now on")
    revoke.add_argument("id", help="as `featpick keys list` shows it")
    revoke.set_defaults(handle=_revoke)


def _create(args: argparse.Namespace) -> None:
    from featpick.services.spec.fields import validated
    from featpick.services.store import audit, keys

    scopes = " ".join(args.scopes).replace(",", " ").split()
    request = validated(keys.KeyRequest, {"name": args.name, "scopes": scopes}, "key")
    with _transaction() as session:
        key, secret = keys.create(session, request, _operator())
        audit.append_command(session, _operator(), "featpick keys create", f"/keys/{key.id}")
    print(f"Created the key {key.id}. Its secret is shown only this once:", file=sys.stderr)
    print(secret)


def _list(_args: argparse.Namespace) -> None:
    from featpick.services.store import keys

    with _transaction() as session:
        listed = keys.page(session, None)
    print(f"{'ID':32}  {'CREATED':10}  {'STATE':7}  NAME: SCOPES")
    for key in listed:
        state = "revoked" if key.revoked_at else "active"
        print(f"{key.id}  {key.created_at:%Y-%m-%d}  {state:7}  {key.name!r}: {key.scope}")


def _revoke(args: argparse.Namespace) -> None:
    from featpick.services.store import audit, keys

    with _transaction() as session:
        key = keys.revoke(session, args.id)
        audit.append_command(session, _operator(), "featpick keys revoke", f"/keys/{key.id}")
    print(f"Revoked {key.name!r}.")


def _operator() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


@contextmanager
def _transaction() -> Iterator["Session"]:
    from featpick.services.store import changes, schema
    from featpick.services.store.database import Database
    from featpick.services.store.settings import Settings, load

    with closing(Database(load(Settings))) as database:
        schema.prepare(database)
        with changes.everywhere(database) as session:
            yield session
