"""What papers call the methods, distances and transforms. Any that is not here goes by its name."""

from __future__ import annotations

from typing import Any

from ordinate.core.display import transform_title

METHODS = {
    "pca": "principal component analysis",
    "sparse_pca": "sparse principal component analysis",
    "ca": "correspondence analysis",
    "pcoa": "principal coordinates analysis",
    "nmds": "non-metric multidimensional scaling",
    "rda": "redundancy analysis",
    "cca": "canonical correspondence analysis",
    "dbrda": "distance-based redundancy analysis",
}
_DISTANCES = {
    "bray": "Bray-Curtis dissimilarities",
    "ruzicka": "Ružička dissimilarities",
    "kulczynski": "Kulczynski dissimilarities",
    "sorensen": "Sørensen dissimilarities",
    "jaccard": "Jaccard dissimilarities (presence/absence)",
    "horn": "Morisita-Horn dissimilarities",
    "jensen_shannon": "Jensen-Shannon distances",
    "robust_aitchison": "robust Aitchison distances",
    "chi_square": "chi-square distances",
    "given": "ready-made distances",
    **{
        name: f"{name.title()} distances"
        for name in ("aitchison", "canberra", "euclidean", "gower", "hellinger", "manhattan")
    },
}
_TRANSFORMS = {
    "sqrt": "square-root",
    "log1p": "log(1 + x)",
    "presence": "presence/absence",
    "total": "relative-abundance",
    "cpm": "counts-per-million",
    "clr": "centred log-ratio",
    "rclr": "robust centred log-ratio",
    "log_normalize": "library-size and log(1 + x)",
    "standardize": "z-score",
    "half_minimum": "half-minimum",
    "median_of_ratios": "median-of-ratios",
    **{name: name.title() for name in ("hellinger", "wisconsin", "pareto")},
}
SOURCES = {
    "pca": "Hotelling (1933) for PCA",
    "sparse_pca": "Witten, Tibshirani and Hastie (2009) for sparse PCA",
    "ca": "Hill (1974) for CA",
    "pcoa": "Gower (1966) for PCoA",
    "nmds": "Kruskal (1964) for NMDS",
    "rda": "Rao (1964) for RDA",
    "cca": "ter Braak (1986) for CCA",
    "dbrda": "McArdle and Anderson (2001) for db-RDA",
}


def distances(metric: str) -> str:
    name, bracket, options = metric.partition("(")
    return f"{_DISTANCES.get(name, f'{name} distances')} {bracket}{options}".strip()


def transformation(steps: list[Any]) -> str:
    titles = [
        transform_title([(_TRANSFORMS.get(name, name.replace("_", " ")) + " " * bool(it), it)])
        for name, it in steps
    ]
    in_turn = " and then ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]]))
    return f"{in_turn or 'no'} transformation"


def chosen(features: Any) -> str:
    return "most variable features" if isinstance(features, int) else "selected features"
