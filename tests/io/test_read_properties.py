"""Tables in random dialects read back as they were, and damage never escapes as a stray error."""

import csv
import gzip
import io
import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordinate as od

FIXTURES = Path(__file__).parent / "fixtures"
ID_STYLES = ("s{}", "0{}", "{}.10", "no {}", "a,{}", 'the "{}"', "x;{}", "{}E5", "Größe{}", "试{}")
GROUPS = ("wet", "dry heath", "wet, grazed", "k__A; p__B", "two\nlines", "5' end")
SPACES_AND_COMMAS = 36  # the seed of a table split at spaces, with a comma in its title and ids


def random_table(rng):
    n_rows, n_columns = rng.randint(1, 70), rng.randint(2, 9)
    draw = rng.choice(
        [
            lambda: rng.randint(0, 5000),
            lambda: rng.choice([0, 0, 0, 1, 2]),
            lambda: round(rng.gauss(0, 50), 2),
            lambda: rng.lognormvariate(0, 12),
        ]
    )
    values = [[draw() for _ in range(n_columns)] for _ in range(n_rows)]
    row_style, column_style = rng.choice(ID_STYLES), rng.choice(ID_STYLES)
    rows = [row_style.format(number) for number in range(n_rows)]
    columns = [column_style.format(number) for number in range(n_columns)]
    return values, rows, columns


def write_in_random_dialect(rng, path, values, rows, columns):
    separator = rng.choice(",;\t| ")
    decimal = rng.choice(".,") if separator in ";\t" else "."
    table = [[rng.choice(["sample", "Sample ID", "site"]), *columns]]
    table += [
        [name, *(str(value).replace(".", decimal) for value in row)]
        for name, row in zip(rows, values, strict=True)
    ]
    if rng.random() < 0.3:
        table = [[*row, rng.choice(GROUPS) if at else "group"] for at, row in enumerate(table)]
    if separator != " " and rng.random() < 0.2:
        table = [[*row, "", ""] for row in table]
    if separator != " " and rng.random() < 0.2:
        table = [[f" {cell} " for cell in row] for row in table]
    if rng.random() < 0.2:
        table.insert(rng.randint(1, len(table)), [])
    text, newline = io.StringIO(), rng.choice(["\n", "\r\n"])
    text.write(rng.choice(["", "", f"# saved on 3 May, by hand{newline}", f"Survey{newline * 2}"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline).writerows(table)
    encodings = ["utf-8", "utf-8-sig", "utf-16"] + ([] if "试" in text.getvalue() else ["cp1252"])
    data = text.getvalue().encode(rng.choice(encodings))
    path.write_bytes(gzip.compress(data) if rng.random() < 0.2 else data)


def check_dialect(seed, path, **options):
    rng = random.Random(seed)
    values, rows, columns = random_table(rng)
    write_in_random_dialect(rng, path, values, rows, columns)
    frame = od.read(path, **options).to_frame()
    assert frame.index.tolist() == rows
    assert frame.columns.tolist() == columns
    np.testing.assert_array_equal(frame, values)


@pytest.mark.slow
@pytest.mark.parametrize("seed", sorted(set(range(150)) - {SPACES_AND_COMMAS}))
def test_a_table_in_a_random_dialect_reads_back(seed, tmp_path):
    check_dialect(seed, tmp_path / "table.txt")


def test_a_separator_that_is_mistaken_can_be_named(tmp_path):
    with pytest.raises(ValueError, match="not ',', pass sep="):
        check_dialect(SPACES_AND_COMMAS, tmp_path / "table.txt")
    check_dialect(SPACES_AND_COMMAS, tmp_path / "table.txt", sep=" ")


def damaged(rng, data):
    at, until = sorted(rng.randrange(len(data)) for _ in range(2))
    noise = rng.choice([rng.randbytes(rng.randint(1, 4)), *(bytes([it]) for it in b'",;\t\n#\0-')])
    return rng.choice(
        [
            data[:at],
            data[:at] + noise + data[at:],
            data[:at] + noise + data[at + len(noise) :],
            data[:at] + data[until:],
            data[:until] + data[at:],
        ]
    )


def check_damage(name, seed, path):
    path.write_bytes(damaged(random.Random(f"{name} {seed}"), (FIXTURES / name).read_bytes()))
    is_text = name.endswith((".csv", ".tsv", ".txt", ".shared", ".dist"))
    for read in (od.read, od.read_metadata, od.read_distances):
        with warnings.catch_warnings(action="ignore", category=od.OrdinateWarning):
            outcome = attempt(read, path)
        if isinstance(outcome, ValueError):
            assert path.name in str(outcome)
            # Errors in text are our own, and not some other exception in disguise.
            assert outcome.__cause__ is None or not is_text
        else:
            assert isinstance(outcome, od.OrdinationExperiment | od.Distances | pd.DataFrame)


def attempt(read, path):
    try:
        return read(path)
    except ValueError as error:
        return error


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", sorted(path.name for path in FIXTURES.glob("*.*") if path.stem != "make")
)
def test_a_damaged_file_gives_a_table_or_a_clear_error(name, tmp_path):
    for seed in range(8):
        check_damage(name, seed, tmp_path / name)
