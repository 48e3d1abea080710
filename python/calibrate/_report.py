"""A card's report: its page, plots and residuals."""

import base64
import html
from collections.abc import Callable
from pathlib import Path

from ._options import PathLike


class Plot:
    """One plot of a report. A notebook shows it."""

    name: str
    """Its file's name, without `.svg`."""
    svg: str
    """Its source."""

    def __init__(self, name: str, svg: str) -> None:
        self.name, self.svg = name, svg

    def __repr__(self) -> str:
        return f"<calibrate plot {self.name!r}>"

    def _repr_html_(self) -> str:
        # As an image, it neither takes the notebook's styles nor gives it any.
        source = "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()
        return f'<img src="{source}" alt="{html.escape(self.name)} plot" style="max-width:100%;background:#fff">'


class Report:
    """What `Card.report` returns. A notebook shows the whole page."""

    html: str
    """The page, which needs no other file."""
    pages: dict[str, str]
    """That page as `index`, and for a joint card also one for each kind of runs."""
    plots: dict[str, Plot]
    """`predicted`, `residuals`, `order`, `terms` and `coefficients`. Those of a further kind of runs start with its name."""
    residuals_csv: str
    """A row for each run, with its prediction and error. Of a joint card, those of the first kind."""

    def __init__(self, files: dict[str, str], save: Callable[[PathLike], Path]) -> None:
        self.html, self.residuals_csv, self._save = files["index.html"], files["residuals.csv"], save
        self.pages = {Path(name).stem: text for name, text in files.items() if name.endswith(".html")}
        plots = (Plot(Path(name).stem, text) for name, text in files.items() if name.endswith(".svg"))
        self.plots = {plot.name: plot for plot in plots}

    def save(self, folder: PathLike) -> Path:
        """Writes the page, plots and residuals into a folder, and returns the page's path."""
        return self._save(folder)

    def __repr__(self) -> str:
        return f"<calibrate.Report with the plots {', '.join(self.plots)}>"

    def _repr_html_(self) -> str:
        style = "width:100%;height:80vh;min-height:600px;border:0"
        # A page in a frame would otherwise take its links to its own sections for links to the notebook.
        pages = (page.replace("<head>", '<head><base href="about:srcdoc">', 1) for page in self.pages.values())
        frame = f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{{}}"></iframe>'
        return "".join(frame.format(html.escape(page)) for page in pages)
