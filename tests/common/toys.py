"""Two methods as another package would write them, with nothing but public names."""

import numpy as np
import pandas as pd

import ordinate as od


def contrasts(
    data, n_axes=2, *, reverse=False, assay=None, transform=None, features=None, name=None
):
    """Directions from the mean to the outermost samples: only scores and loadings."""
    source = od.extend.TableInput.of(data, assay=assay, transform=transform, features=features)
    values = od.extend.to_dense(source.table.values)
    if not np.ptp(values, axis=0).any():
        raise ValueError("There is nothing to contrast in samples that do not differ.")
    centred = values - values.mean(axis=0)
    outermost = np.argsort(-np.linalg.norm(centred, axis=1))[:n_axes]
    loadings = np.linalg.qr(centred[outermost].T).Q
    loadings = -loadings if reverse else loadings
    params = {"n_axes": n_axes, "reverse": reverse}
    return od.extend.store(
        source,
        "contrasts",
        name,
        params=params,
        axes="OC",
        scores=values @ loadings,
        loadings=loadings,
    )


def project_contrasts(ordination, new):
    table = od.extend.prepare_new(ordination, new)
    scores = od.extend.to_dense(table.values) @ ordination.loadings().to_numpy()
    return pd.DataFrame(scores, table.sample_ids, ordination.axes)


def poles(data, *, distance=None, rank=1, assay=None, transform=None, features=None, name=None):
    """Each sample's distances to the outermost one, and to the one ``rank``-th furthest from it."""
    options = {"assay": assay, "transform": transform, "features": features}
    source = od.extend.DistanceInput.of(data, distance, **options)
    square = source.distances.to_square()
    if not square.any():
        raise ValueError("There are no poles among samples that do not differ.")
    first = square.sum(axis=0).argmax()
    second = np.argsort(square[first], kind="stable")[-rank]
    scores = square[:, [first, second]]
    return od.extend.store(
        source, "poles", name, params={"rank": rank}, axes="Pole", scores=scores - scores.mean(0)
    )


CONTRASTS = od.extend.Method(
    name="contrasts",
    title="contrast analysis",
    full_name="analysis of outer contrasts",
    fit=contrasts,
    project=project_contrasts,
    features="arrows",
    has_loadings=True,
)
POLES = od.extend.Method(
    name="poles",
    title="pole analysis",
    full_name="ordination by two poles",
    fit=poles,
    analyses="distances",
    features="points",
)
RECORDS = (CONTRASTS, POLES)
