"""Show the page in a notebook. No row is kept in the widget's state, nor so in the notebook."""

from pathlib import Path
from typing import Any

from skal._checks import require_extra
from skal.labelling.labeler import Labeler
from skal.labelling.page.session import Message, Session


def make_widget(labeler: Labeler) -> Any:
    """Return a widget whose every view is a page for ``labeler``."""
    require_extra("Labelling in a notebook", "notebook", "anywidget")
    import anywidget

    class Page(anywidget.AnyWidget):
        _esm = Path(__file__).with_name("page.js").read_text("utf-8")
        _css = Path(__file__).with_name("page.css").read_text("utf-8")

    session, widget = Session(labeler), Page()

    def reply(_: Any, content: Message, buffers: Any) -> None:
        widget.send({"ticket": content["ticket"], "reply": session.handle(content["message"])})

    widget.on_msg(reply)
    return widget
