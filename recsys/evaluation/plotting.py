"""An evaluation's table as a picture."""

from importlib import import_module
from pathlib import Path

import pandas as pd

from recsys.errors import InputError
from recsys.evaluation.baselines import LABELS, POPULARITY
from recsys.extras import from_extra

_FORMATS = (".png", ".svg", ".pdf")
_BLUE, _GREY = "#2a6fb0", "#8a8a8a"


def check_plot(path: Path) -> None:
    """Whatever can be known to go wrong before the long work starts."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot plot to {path}: the name must end in {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    with from_extra("plot"):
        import_module("matplotlib")


def plot(table: pd.DataFrame, n: int, title: str, path: Path) -> None:
    """A panel for each figure, with a point and its interval for each method."""
    check_plot(path)
    from matplotlib.figure import Figure

    headings = {"ndcg": f"nDCG@{n}", "recall": f"Recall@{n}", "coverage": "Coverage"}
    if "repeat_ndcg" in table:
        headings |= {"repeat_ndcg": f"nDCG@{n} of repeats", "mixed_ndcg": f"nDCG@{n} of both"}
    if "rmse" in table and table["rmse"].notna().any():
        headings["rmse"] = "RMSE (lower is better)"
    size = (max(10, 1.5 + 2.6 * len(headings)), 1.5 + 0.42 * len(table))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(headings), sharey=True)
    for panel, (name, heading) in zip(panels, headings.items(), strict=True):
        for place, row in enumerate(table.to_dict("records")):
            if pd.isna(row[name]):
                continue
            colour = _GREY if row["method"] in LABELS else _BLUE
            panel.errorbar(row[name], place, xerr=row.get(f"{name}_margin"), fmt="o", color=colour)
            panel.annotate(
                f"{row[name]:.3f}",
                (row[name], place),
                xytext=(0, 6),
                textcoords="offset points",
                horizontalalignment="center",
                fontsize=8,
                bbox={"color": "white", "pad": 0},
            )
            if row["method"] == POPULARITY:
                panel.axvline(row[name], color=_GREY, linestyle=":", linewidth=1)
        panel.margins(x=0.15)
        if name != "rmse":
            panel.update_datalim([(0, 0)])
        panel.set_title(heading, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(table)), table["method"], parse_math=False)
    panels[0].set_ylim(len(table) - 0.5, -0.8)
    figure.suptitle(title, fontsize=10)
    figure.supxlabel("Lines are 95% intervals over users.", fontsize=8)
    figure.savefig(path, dpi=150)
