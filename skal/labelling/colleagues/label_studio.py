"""Label Studio's JSON: tasks with predictions out, and annotations in."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from skal._arrays import Positions
from skal._checks import require
from skal._files import decode
from skal.labelling.colleagues.forms import LABEL, ROW_NUMBER, Reply, user_name
from skal.labelling.display import Layout, data_url
from skal.labelling.labeler import Labeler
from skal.sheets.cells import as_text
from skal.sheets.own import CONFIDENCE, PREDICTION
from skal.sheets.text import key

TEXT, PICTURE = "skal_text", "skal_picture"
SIDE = 512  # pixels. Label Studio cannot read this computer's files, so a task holds its picture.
_ANSWERS = ("choices", "number", "rating")  # the types of result that are labels


def tasks(labeler: Labeler, rows: Positions) -> bytes:
    """Return a task for each row, in order, with the model's prediction if it has one."""
    layout, predicted, listed = Layout(labeler.table), labeler.predictions(rows), []
    for turn, row in enumerate(rows.tolist()):
        fields = layout.fields(row, layout.shown)
        lines = [f"{name}: {text}" if len(fields) > 1 else text for name, text in fields]
        number = int(labeler.table.sheet.row_numbers[row])
        data = dict(fields) | {ROW_NUMBER: number, TEXT: "\n".join(lines)}
        if layout.pictures:
            opened = [one for one in layout.open_pictures(row, SIDE) if not isinstance(one, str)]
            data[PICTURE] = data_url(opened[0]) if opened else ""
        cells = {name: column[turn] for name, column in predicted.items()}
        predictions = [_prediction(labeler.kind, cells)] if cells else []
        listed.append({"data": data, "predictions": predictions})
    return json.dumps(listed, ensure_ascii=False, indent=1).encode()


def configuration(labeler: Labeler) -> bytes:
    """Return the labelling interface that those tasks need."""
    view = ElementTree.Element("View")
    if Layout(labeler.table).pictures:
        ElementTree.SubElement(view, "Image", name=PICTURE, value=f"${PICTURE}")
    ElementTree.SubElement(view, "Text", name=TEXT, value=f"${TEXT}")
    view.append(_control(labeler))
    ElementTree.indent(view)
    return f"{ElementTree.tostring(view, 'unicode')}\n".encode()


def read_annotations(path: Path, target: str) -> list[Reply] | None:
    """Return an export's annotations, or `None` if the file is not in the full JSON format.

    Predictions and drafts are not answers.
    """
    try:
        loaded = json.loads(decode(path.read_bytes(), None, "--encoding")[0])
    except ValueError, RecursionError:
        return None
    listed = loaded if isinstance(loaded, list) else [loaded]
    if not all(isinstance(task, dict) and isinstance(task.get("data"), dict) for task in listed):
        return None
    try:
        return [
            reply
            for turn, task in enumerate(listed, 1)
            for reply in _replies(task, f"task {task.get('id', turn)}", path, target)
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not laid out as Label Studio exports ({error!r}).") from error


def _control(labeler: Labeler) -> ElementTree.Element:
    if labeler.kind == "numbers":
        return ElementTree.Element("Number", name=LABEL, toName=TEXT)
    names = sorted(labeler.labels.codebook.vocabulary.names, key=str.casefold)
    require(names, f"Label Studio needs to know the {labeler.kind}; name them with --classes")
    layout = {"layout": "select"} if len(names) > 12 else {}
    choice = "multiple" if labeler.kind == "tags" else "single"
    control = ElementTree.Element("Choices", layout, name=LABEL, toName=TEXT, choice=choice)
    for name in names:
        ElementTree.SubElement(control, "Choice", value=name)
    return control


def _prediction(kind: str, cells: dict[str, Any]) -> dict[str, Any]:
    """Lay out a row's predicted cells."""
    result, predicted = {"from_name": LABEL, "to_name": TEXT}, cells[PREDICTION]
    if kind == "numbers":
        answer = {"type": "number", "value": {"number": float(predicted)}}
    else:
        chosen = predicted if isinstance(predicted, list) else [predicted]
        answer = {"type": "choices", "value": {"choices": list(map(as_text, chosen))}}
    score = {"score": float(cells[CONFIDENCE])} if CONFIDENCE in cells else {}
    return {"model_version": "skal", **score, "result": [result | answer]}


def _replies(task: dict[str, Any], place: str, path: Path, target: str) -> Iterator[Reply]:
    cells = {key(name): as_text(cell) for name, cell in task["data"].items()}
    done = [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]
    if not done:
        yield Reply(place, cells, "", path.stem)
    for annotation in done:
        results = [one for one in annotation["result"] if one.get("type") in _ANSWERS]
        named = [one for one in results if key(one["from_name"]) in (LABEL, key(target))]
        values = [one["value"][one["type"]] for one in named or results]
        chosen = [item for one in values for item in (one if isinstance(one, list) else [one])]
        person = annotation.get("completed_by")
        person = person.get("email") or person.get("id") if isinstance(person, dict) else person
        who = user_name(as_text(person)) or path.stem
        yield Reply(place, cells, chosen, who)
