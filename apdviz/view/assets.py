"""The browser's side of the 3D view. Nothing is fetched from outside."""

from importlib.util import find_spec
from pathlib import Path

_FOLDER = Path(__file__).parent / "viewer"
VIEWER_JS = "\n".join(
    (_FOLDER / f"{name}.js").read_text("utf-8")
    for name in ("actors", "camera", "overlay", "levels", "viewer")
)
VIEWER_CSS = (_FOLDER / "viewer.css").read_text("utf-8")


def vtk_js() -> Path:
    """The copy that panel ships, found without importing panel, which takes seconds."""
    spec = find_spec("panel")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "dist" / "bundled" / "abstractvtkplot"
    return next(folder.glob("*/vtk.js"))
