"""`featpick keys` and `featpick projects`. They need the database, not a running service."""

import argparse
import getpass
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from featpick.services.store.access.scopes import Scope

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
    create.add_argument("--project", help="the project that it belongs to (default: default)")
    create.add_argument("--expires-at", metavar="TIME", help="such as 2030-01-31, in UTC")
    create.set_defaults(handle=_create)
    actions.add_parser("list", help="list the keys, without secrets").set_defaults(handle=_list)
    revoke = actions.add_parser("revoke", help="refuse a key from now on")
    revoke.add_argument("id", help="as `featpick keys list` shows it")
    revoke.set_defaults(handle=_revoke)

    parser = commands.add_parser(
        "projects", help="create and list the projects that keep teams apart"
    )
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    create = actions.add_parser("create", help="add a project")
    create.add_argument("name", help="letters, digits, '.', '_' and '-'")
    create.set_defaults(handle=_create_project)
    actions.add_parser("list", help="list the projects").set_defaults(handle=_list_projects)


def _create(args: argparse.Namespace) -> None:
    from featpick.services.spec.faults import validated
    from featpick.services.store.access import audit, keys

    scopes = " ".join(args.scopes).replace(",", " ").split()
    given = {"name": args.name, "project": args.project, "expires_at": args.expires_at}
    request = validated(keys.KeyRequest, given | {"scopes": scopes}, "key")
    with _transaction() as session:
        key, secret = keys.create(session, request, _operator())
        audit.append_command(
            session, _operator(), "featpick keys create", f"/keys/{key.id}", key.project
        )
    print(f"Created the key {key.id}. Its secret is shown only this once:", file=sys.stderr)
    print(secret)


def _list(_args: argparse.Namespace) -> None:
    from featpick.services.store.access import keys

    with _transaction() as session:
        listed = keys.page(session, None, project=None)
    width = max(len(name) for name in ["PROJECT", *(key.project for key in listed)])
    print(f"{'ID':32}  {'CREATED':10}  {'EXPIRES':10}  {'PROJECT':{width}}  STATE    NAME: SCOPES")
    for key in listed:
        expires = f"{key.expires_at:%Y-%m-%d}" if key.expires_at else "never"
        print(
            f"{key.id}  {key.created_at:%Y-%m-%d}  {expires:10}  {key.project:{width}}  "
            f"{key.state:7}  {key.name!r}: {key.scope}"
        )


def _revoke(args: argparse.Namespace) -> None:
    from featpick.services.store.access import audit, keys

    with _transaction() as session:
        key = keys.revoke(session, args.id, project=None)
        audit.append_command(
            session, _operator(), "featpick keys revoke", f"/keys/{key.id}", key.project
        )
    print(f"Revoked {key.name!r}.")


def _create_project(args: argparse.Namespace) -> None:
    from featpick.services.spec.faults import validated
    from featpick.services.store.access import audit, projects

    name = validated(projects.ProjectRequest, {"name": args.name}, "project").name
    with _transaction() as session:
        projects.create(session, name, _operator())
        action = "featpick projects create"
        audit.append_command(session, _operator(), action, f"/projects/{name}", projects.DEFAULT)
    print(f"Created the project {name!r}. Give it a key with `featpick keys create --project`.")


def _list_projects(_args: argparse.Namespace) -> None:
    from featpick.services.store.access import projects

    with _transaction() as session:
        print(*(project.name for project in projects.page(session, None)), sep="\n")


def _operator() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli"


@contextmanager
def _transaction() -> Iterator["Session"]:
    from featpick.services.store.settings import Settings, load
    from featpick.services.store.sql import changes, schema
    from featpick.services.store.sql.database import Database

    with closing(Database(load(Settings))) as database:
        schema.prepare(database)
        with changes.everywhere(database) as session:
            yield session
