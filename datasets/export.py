"""Writes the wine tables from scikit-learn's copy. Run from this folder."""

import pandas as pd
from sklearn.datasets import load_wine

COLUMNS = "Alcohol MalicAcid Ash AlcAsh Mg Phenols Flav NonFlavPhenols Proa Color Hue OD Proline"
CULTIVARS = ["barolo", "grignolino", "barbera"]

wine = load_wine()
ids = pd.RangeIndex(1, len(wine.data) + 1, name="sample")
pd.DataFrame(wine.data, ids, COLUMNS.split()).to_csv("wine.csv", float_format="%.10g")
pd.DataFrame({"cultivar": [CULTIVARS[code] for code in wine.target]}, ids).to_csv(
    "wine_samples.csv"
)
