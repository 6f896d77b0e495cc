"""What a file format declares about itself. Reading and writing ask this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ordinate.core import registries

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

    from ordinate._base.registry import Registry
    from ordinate.core.ingest.coordinates import Coordinates
    from ordinate.core.ingest.orientation import Rows
    from ordinate.core.ingest.tables import RawTable
    from ordinate.core.tree import Tree
    from ordinate.io.input_file import InputFile
    from ordinate.io.tabular.records import Records
    from ordinate.io.write import Writer


@dataclass(frozen=True)
class Content:
    """The assays in a file, as they lie there, with ids on both sides.

    Examples
    --------
    >>> import pandas as pd
    >>> table = od.extend.as_table(pd.DataFrame({"wren": [4, 2]}, ["wood", "moor"]))
    >>> list(od.extend.Content({"counts": table}, rows="samples").assays)
    ['counts']
    """

    assays: dict[str, RawTable] | AnnData
    rows: Rows | None = None  # if the format fixes it
    free_form: bool = False  # totals and annotations may lie among the numbers
    # What the first assay holds, such as "reads", or a dict by assay. By default it is unknown.
    # "reads" holds only if the numbers are counts.
    kind: str | Mapping[str, str | None] | None = None
    # Ordinations that the file holds, by name: samples x axes, labelled by id.
    coordinates: Mapping[str, pd.DataFrame | Coordinates] = field(default_factory=dict)
    tree: Tree | None = None  # of the features

    def __post_init__(self) -> None:
        tables: dict[str, RawTable] = self.assays if isinstance(self.assays, dict) else {}
        if any(it.rows is None or it.columns is None for it in tables.values()):
            raise ValueError("A format must give tables whose rows and columns both have ids.")


@dataclass(frozen=True)
class Parts:
    """Several experiments in one file, of which ``od.read`` makes a ``MultiExperiment``.

    Each part says what its ``rows`` are, and calls a sample by the id that all parts share. Parts
    may cover different samples.

    Examples
    --------
    >>> import pandas as pd
    >>> table = od.extend.as_table(pd.DataFrame({"wren": [4, 2]}, ["wood", "moor"]))
    >>> birds = od.extend.Content({"counts": table}, rows="samples")
    >>> list(od.extend.Parts({"birds": birds}).contents)
    ['birds']
    """

    contents: dict[str, Content]
    # The shared metadata by id, or an AnnData without features that holds it and shared results.
    samples: pd.DataFrame | AnnData | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    """The record of a file format. Its functions take options of their own by ``source.option``.

    Examples
    --------
    >>> import pandas as pd
    >>> def read(source):
    ...     frame = pd.read_feather(source.path).set_index("site")
    ...     return od.extend.Content({"X": od.extend.as_table(frame)}, rows="samples")
    >>> feather = od.extend.Format(
    ...     name="feather",
    ...     title="Feather",
    ...     recognises=lambda source: source.start.startswith(b"ARROW1"),
    ...     read=read,
    ... )
    >>> od.extend.register(feather)
    >>> pd.DataFrame({"site": ["wood", "moor"], "wren": [4, 2]}).to_feather("birds.feather")
    >>> od.read("birds.feather").shape
    (2, 1)
    >>> od.extend.unregister(feather)
    """

    name: str  # what format= takes
    title: str  # what messages, reports and the provenance call it
    # Whether a file or folder is of this format, by its content. It is asked of every kind.
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile], Content | Parts] | None = None
    read_metadata: Callable[[InputFile], Records] | None = None
    read_distances: Callable[[InputFile], pd.DataFrame] | None = None  # square, labelled by id
    read_tree: Callable[[InputFile], Tree] | None = None
    read_coordinates: Callable[[InputFile], Coordinates] | None = None
    writers: tuple[Writer, ...] = ()  # one for each suffix


FORMATS: Registry[Format] = registries.FORMATS
