"""The commands that a notebook needs, as functions."""

from collections.abc import Collection
from pathlib import Path

from faultlore.diagnoser import Diagnoser, Table, sheet_file
from faultlore_edge.broker_options import BrokerOptions
from faultlore_edge.export import Export
from faultlore_edge.learning.teaching import difference
from faultlore_edge.learning.wording import edit_lines
from faultlore_edge.remote import Remote
from faultlore_edge.sheets import read_sheet
from faultlore_schemas.commands import Teach


def load(export: Path | str) -> Diagnoser:
    opened = Export.open(export)
    return Diagnoser(opened, opened.knowledge)


def train(
    plant: Path | str,
    out: Path | str,
    *,
    base: Path | str | None = None,
    replaced: Collection[str] = (),
    device: str | None = None,
) -> Diagnoser:
    """`faultlore train`. `base` is its --from, and `replaced` its --replace."""
    from faultlore_trainer.continuing import train_from

    earlier = None if base is None else Path(base)
    export = train_from(earlier, Path(plant), Path(out), replaced=replaced, device=device)
    return Diagnoser(export, export.knowledge)


def teach(sheet: Table, *, broker: BrokerOptions | str, asset: str) -> list[str]:
    """`faultlore teach --yes`. Returns the changes, once the gateway has stored them."""
    with sheet_file(sheet) as path:
        described = read_sheet(path)
    with Remote(BrokerOptions(broker) if isinstance(broker, str) else broker, asset) as gateway:
        view = gateway.look()
        if edit := difference(view.sheet, described):
            gateway.ask(Teach(edit=edit, sheet_digest=view.sheet_digest))
        return list(edit_lines(view.sheet, edit))
