"""The page as one HTML file: live, or with its data inside as a report."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from importlib import resources

from headrace import Error
from headrace.model._viewing import details, operators
from headrace.model._viewing.outline import outlines
from headrace_designer._errors import Data
from headrace_designer._session import Session

_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Crect "
    "width='24' height='24' rx='6' fill='%232f6fed'/%3E%3Cpath d='M6 7l5 5-5 5m7-10l5 5-5 5' "
    "fill='none' stroke='white' stroke-width='2.4'/%3E%3C/svg%3E"
)


def _built(name: str) -> str:
    try:
        return (resources.files(__package__) / "page" / name).read_text("utf-8")
    except FileNotFoundError:
        raise Error("The Designer's page was not built. Run: pip install ./designer") from None


def document(title: str = "headrace Designer", data: Data | None = None) -> bytes:
    """Its policy lets no other script run, and lets a report reach no network at all."""
    script = _built("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data: blob:; font-src data:; worker-src blob:; base-uri 'none'; form-action 'none'"
    ) + ("" if data else "; connect-src 'self'")
    inside = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>{html.escape(title)}</title><link rel="icon" href="{_ICON}">'
        f'<style>{_built("page.css")}</style></head><body><div id="page" data-idle="true"></div>'
        f'<script id="report" type="application/json">{inside}</script>'
        f"<script>{script}</script></body></html>"
    ).encode(errors="replace")


def report(session: Session, first: int | None = None, second: int | None = None) -> bytes:
    """The graphs with the session's profiles and comparison. Of the weights, only tiny ones."""
    workspace, comparison = session.workspace, session.comparison
    graphs = outlines(workspace.model)
    used = {x["op"] for graph in graphs.values() for x in graph["nodes"]}
    is_current = comparison and comparison["revision"] == workspace.revision
    at_rest = {"path": None, "unsaved": False, "changedOnDisk": False, "notice": ""}
    data = {
        "format": "headrace-report",
        "version": 1,
        "state": workspace.state() | at_rest | {"undo": None, "redo": None},
        "outlines": graphs,
        "summary": details.summary(workspace.model),
        "operators": {x: operators.describe(workspace.model, x) for x in used},
        "runs": session.runs(first, second),
        "comparison": comparison if is_current else None,
    }
    return document(workspace.name, data)
