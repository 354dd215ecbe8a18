"""Writes the project over its earlier self, which is the only record of what NetSuite was given."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from nsexport.config import Config
from nsexport.model.errors import UsageError
from nsexport.suitescript.exported_fields import exported_field_note, exported_fields
from nsexport.suitescript.layout import MANIFEST, OBJECTS, project_files
from nsexport.suitescript.listeners import listener_parts
from nsexport.suitescript.restlet import RESTLET_SCRIPT, restlet_part
from nsexport.suitescript.sdf import NOTICE, Part
from nsexport.suitescript.user_event import USER_EVENT_SCRIPT, deployed_types


def write_project(folder: Path, config: Config, url: str | None) -> list[str]:
    """Returns notes for the user. `url` is None only when there is no listener."""
    name = f"nsexport-{config.netsuite.account}"
    _check_is_ours(folder, name)
    boxes = exported_fields(config)
    parts = _parts(folder, config, url, boxes)
    notes = [exported_field_note(box) for box in boxes]
    if not parts:
        remedy = "Add a [listeners.NAME] table, or an export with a saved_search, to the file first."
        raise UsageError(" ".join([f"Nothing has to run inside NetSuite. {remedy}", *notes]))
    files = {folder / path: content for path, content in project_files(name, parts).items()}
    for path, content in files.items():
        _replace(path, content)
    for path in (folder / OBJECTS).glob("*.xml"):
        if path not in files and NOTICE.encode() in path.read_bytes():
            path.unlink()
    return [note for part in parts for note in part.notes] + notes


def _parts(folder: Path, config: Config, url: str | None, boxes: list[str]) -> list[Part]:
    """A deploy removes nothing, so what was written before stays in the project, switched off."""
    parts = []
    earlier = _read(folder / OBJECTS / f"{USER_EVENT_SCRIPT}.xml")
    if config.listeners or earlier is not None:
        parts += listener_parts(
            config.listeners.values(), url, [] if earlier is None else deployed_types(earlier), boxes
        )
    uses_restlet = any(each.saved_search and each.api == "restlet" for each in config.exports.values())
    if uses_restlet or (folder / OBJECTS / f"{RESTLET_SCRIPT}.xml").exists():
        parts.append(restlet_part(is_used=uses_restlet))
    return parts


def _check_is_ours(folder: Path, name: str) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder for the project.")
    manifest = _read(folder / MANIFEST)
    if manifest is None:
        if (folder / "suitecloud.config.js").exists() or (folder / "src" / "deploy.xml").exists():
            raise UsageError(f"{folder} holds a SuiteCloud project that nsexport did not write. Name another folder.")
    elif (found := manifest.findtext("projectname")) != name:
        raise UsageError(
            f"{folder} holds the project {found!r}, not {name!r}. Give each NetSuite account a folder of its own."
        )


def _read(path: Path) -> Element | None:
    try:
        return parse(path).getroot()
    except FileNotFoundError:
        return None
    except ParseError as error:
        raise UsageError(
            f"{path} is damaged ({error}), so what was deployed before is unknown. Restore it, or name a new folder."
        ) from None


def _replace(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.tmp")
    draft.write_bytes(content.encode())
    draft.replace(path)
