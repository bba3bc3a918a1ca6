"""`esg init`, and the making of a project."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from esg_platform.errors import UserError
from esg_platform.project import PACKAGE, Project


class Preset(StrEnum):
    esg_funds = "esg-funds"
    dax_esg = "dax-esg"
    files = "files"


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Preset = Preset.esg_funds,
) -> None:
    """Start a project: write a commented esg.toml."""
    project = create(context.obj / folder, settings_text(preset))
    print(f"Wrote {project.settings_file}. Edit it, then run `esg -C {project.root} refresh`.")


def settings_text(preset: Preset) -> str:
    parts = ["common", preset, *([] if preset is Preset.files else ["fred"])]
    return "\n".join((PACKAGE / "presets" / f"{part}.toml").read_text() for part in parts)


def create(folder: Path, settings: str) -> Project:
    project = Project(folder.resolve())
    if project.settings_file.exists():
        raise UserError(f"{project.root} is already a project. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    project.settings_file.write_text(settings, encoding="utf-8", newline="\n")
    return project
