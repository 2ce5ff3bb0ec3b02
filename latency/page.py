"""The report as one self-contained web page, and the folder of tables that goes with it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from csifpga.latency import views
from csifpga.latency.summary import Summary
from csifpga.latency.tables import text_of

PAGE_FILE = "report.html"


def render_page(summaries: Sequence[Summary]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["cell"] = text_of
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    designs = views.all_designs(summaries)
    timed = [each for each in summaries if all(design.latency_us is not None for design in each.stages)]
    return template.render(
        summaries=summaries,
        timed=timed,
        longest_us=max((sum(each.latency_us or 0 for each in summary.stages) for summary in timed), default=0)
        or 1,
        designs=designs,
        resource_names=views.RESOURCE_NAMES,
        comparison=views.comparison_table(summaries),
        layers=views.layer_table(designs),
        totals=views.design_table(designs),
        fidelity=views.fidelity_tables(summaries),
        timing=views.timing_table(designs),
        verification=views.verification_table(
            [each for summary in summaries for each in summary.verifications]
        ),
    )


def write_reports(
    summaries: Sequence[Summary], render: Callable[[Sequence[Summary], str], str], folder: Path
) -> None:
    """The page, and what `render` gives in each format."""
    (folder / PAGE_FILE).write_text(render_page(summaries), encoding="utf-8")
    for form in ("csv", "json", "md", "tex"):
        (folder / f"tables.{form}").write_text(render(summaries, form) + "\n", encoding="utf-8")
