from typing import TYPE_CHECKING

import click

from qcassay.cli.options import json_option, with_client, with_creating_client
from qcassay.cli.output import note, print_json, print_table

if TYPE_CHECKING:
    from qcassay.client import Client


@click.group()
def tokens() -> None:
    """Create, list and revoke a server's tokens."""


@tokens.command()
@click.argument("name")
@click.option("--role", "roles", type=click.Choice(["read", "submit", "work", "admin"]), multiple=True, required=True)
@click.option("--user", show_default="NAME", help="Who owns what the token makes.")
@click.option("--days", type=float, show_default="never", help="Let it expire after so long.")
@json_option
@with_creating_client
def create(
    client: "Client", name: str, roles: tuple[str, ...], user: str | None, days: float | None, as_json: bool
) -> None:
    """Print a new token. Only its hash is kept, so it cannot be shown again."""
    token = client.tokens.create(name, roles, days, user)
    if as_json:
        return print_json(token)
    note(f"To revoke it: qcassay tokens revoke {token.id}")
    return click.echo(token.token)


@tokens.command("list")
@json_option
@with_client
def list_tokens(client: "Client", as_json: bool) -> None:
    """The tokens that are valid."""
    valid = client.tokens.all()
    if as_json:
        return print_json(valid)
    rows = ((t.id, t.name, t.user, " ".join(t.roles), t.created.date(), t.expires and t.expires.date()) for t in valid)
    return print_table(["id", "name", "user", "roles", "created", "expires"], rows)


@tokens.command()
@click.argument("token_id")
@with_client
def revoke(client: "Client", token_id: str) -> None:
    """Refuse a token from now on."""
    client.tokens.revoke(token_id)
