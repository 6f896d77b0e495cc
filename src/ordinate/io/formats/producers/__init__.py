"""The programs whose tables are known, in the order in which they are asked."""

from ordinate.io.formats.producers import expression, microbiome, spectrometry

PRODUCERS = (
    expression.GEO_SERIES,
    expression.GEO_DATASET,
    expression.GCT,
    expression.FEATURECOUNTS,
    microbiome.HUMANN,
    microbiome.METAPHLAN,
    microbiome.PICRUST2,
    microbiome.BRACKEN,
    microbiome.DADA2,
    spectrometry.MAXQUANT,
    spectrometry.FRAGPIPE,
    spectrometry.TMT_INTEGRATOR,
    spectrometry.DIANN,
    spectrometry.MSDIAL,
    spectrometry.MZMINE,
    spectrometry.XCMS,
)
FORMATS = tuple(it.format for it in PRODUCERS)
# It has no names of its own, so it is asked after every other format.
METABOANALYST = spectrometry.METABOANALYST.format
