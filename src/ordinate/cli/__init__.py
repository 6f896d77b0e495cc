"""Arguments in, library calls, files out.

``--help`` must answer at once, so these modules import the library only when a command runs.
"""

from __future__ import annotations

import click

from ordinate import __version__
from ordinate.cli import analyses, utilities

_EXAMPLES = """\b
Examples:
  ordinate inspect counts.csv
  ordinate pca counts.csv --samples metadata.csv --scale --color group --out results
  ordinate nmds table.qza --samples metadata.tsv --test body-site --out results
"""


@click.group(
    commands=[*analyses.COMMANDS, *utilities.COMMANDS],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="ordinate")
def main() -> None:
    """Ordination of omics and community tables, from files to a report."""
