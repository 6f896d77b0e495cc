"""The names by which rows and columns are told apart, in a table of no known producer.

The words for samples and features are in ``core.ingest.orientation``, since frames need them too.
"""

import re

from ordinate.core.labels.metadata import RANKS

# Ids

GENERAL_IDS = re.compile(
    "|ids?|names?|rownames?|rowid|index|unnamed0|no|nr|accession"
    "|(tube|vial|animal|individual|participant)(no|nr|number)?"
)
ID_ENDING = re.compile(r"(?i:[ _.-]id)$|[a-z]I[Dd]$")
# These also head measurements: the protein in a food, the species in a plot, nitric oxide.
MEASURABLE = re.compile("protein|species|cells?|peak|genes|taxa|otus|asvs|no|index")
WEAK_IDS = ("", "unnamed0", "no", "nr", "index")  # these may only number the rows
# Amplicons, by number or by sequence. Shorter sequences are the barcodes of cells.
VARIANTS = re.compile(r"(?i:ASV)[ _.]?\d+|[ACGTN]{28,}")
PER_SAMPLE = re.compile("(?i)lfq|ibaq")  # quantities that head a sample's column, never a feature's

# Blocks of columns

QUANTITIES = re.compile(
    "intensity|intensities|lfq|maxlfq|ibaq|quantity|abundances?|areas?|heights?|counts?|reads|num"
    "|frac|fraction|percent|pct|tpm|fpkm|rpkm|cpm|norm|normali[sz]ed|scaled|ratio|peptides|psms"
    "|coverage|pval|pvalue|padj|qvalue|log2|signal|detection|beta"
)
# Samples and taxa that are seldom named as the others are.
CONTROLS = re.compile(
    "(?i)blan[kc]|qc|control|ctrl|mock|pool|neg|pos(?!it)|ntc|water|input|zymo|^(wt|ref|std)$"
    "|other|unassigned|unclassified|unknown"
)

# Annotations

# Among the ids of samples, these names are annotations of the features.
FEATURE_ANNOTATIONS = re.compile(
    "(gene|transcript|effective|eff|exon|seq|sequence)?(length|len)(bp)?|chr|chrom|chromosome"
    "|start|end|stop|strand|width|gc|gccontent|(ncbi)?tax(on|onomy)?id|entrez(gene)?(id)?|geneid"
    "|(row|average)?(mz|rt|retentiontime|rettime|retentionindex)(med|min|max|s|sec)?|npeaks|rowid"
    "|(exact|neutral|monoisotopic)?mass|mw|mol(ecular)?weight(kda)?|charge|confidence"
    "|taxonomy|description|symbol|genename|genesymbol"
    "|basemean|logfc|log2foldchange|lfcse|stat|logcpm|aveexpr|pvalue|padj|adjpval|qvalue|fdr"
    f"|{'|'.join(RANKS)}|notes?|comments?|remarks?"
)
# Among the ids of features, these are annotations of the samples.
SAMPLE_ANNOTATIONS = re.compile(
    "(class)?labels?|class|groups?|condition|phenotype|treatment|batch|block|rep|replicate"
    "|(injection|run)order|(sample|subject|patient|site|plot)(id|no|number)?|notes?|comments?|remarks?"
    "|sex|gender|(sampling|collection)date|timepoint|visit|cohort|genotype|diagnosis|id|tube|vial"
    "|transect|quadrat|station|(mouse|animal|donor|participant|individual|plate)(id|no|number)"
)
# Some users ordinate these, and others keep them beside the measurements to explain those.
COVARIATES = re.compile(
    "age(years|yrs|months|weeks|days)?|bmi|years?|months?|weeks?|days?|date|time|dose|cage"
    "|latitude|longitude|easting|northing|elevation|altitude"
)
COORDINATES = re.compile("lat|long?")  # one without the other is a gene
# Alone, these may well be ids: room temperature, the start of a trial, a viral gene.
DOUBTFUL_ANNOTATIONS = {"rt", "rts", "gc", "mw", "len", "start", "end", "stop", "rep"}
ROW_COUNTERS = re.compile(
    r"X(\.1)?|\.\.\.1|#|(?i:index|level_0|row|(s\.? ?)?no\.?|nr\.?|num|number)"
)
# Annotations in which numbers and text mix, as in chromosomes 1 and X.
MIXED_ANNOTATIONS = re.compile("chr|chrom|chromosome|seqnames|ncbitaxid|(gene)?symbol|genename")
LINEAGES = re.compile("(consensus)?(lineage|taxonomy|taxon)|cladename|classification")
UNNAMED_TAXA = re.compile("unassigned|unknown|unclassified|other|total|sum", re.IGNORECASE)

# What stands in for a measurement, as <LOD does, and what spells one in no single way, as 12% does.
MARKERS = (
    r"[<>≤≥~]=? ?([\d.,]|(?i:l?lo[dq]|m?dl)).*|#[A-Z/0]+[!?]|"
    r"(?i:n\.?d\.?|n\. ?def\.|b\.?d\.?l\.?|b?lo[dq])"
)
ALMOST_NUMBERS = rf"^({MARKERS}|[-+(]?[$€£]? ?[\d.,' ]*\d[\s\x{{a0}}]?[%$€£)*-]?|=.*\d.*)$"
# A species that is absent, or that Braun-Blanquet's scale gives no number, is still a species.
BLANKS, TRACES = {"-", "\u2013", "."}, {"+", "r"}
DATES = r"^\d{1,4}\.\d{1,2}\.\d{2,4}$"

# Totals and other summaries

SUMS = re.compile(
    r"((grand|row|col|column|sample)[ _.]?)?(totals?|sums?)([ _.](général|general|geral|result))?"
    r"|total[ _.]?(reads|counts?|abundance)|totale|totaal|totalt|summe|gesamt(ergebnis|summe)?"
    r"|somme|suma|soma|somma|summa|razem|celkem|итого|всего|合計|合计|总计|総計|합계|σ"
)
MEANS = re.compile(r"(row|col)?[ _.]?(means?|average|avg)|mittelwert|moyenne")
# These may as well be data, as 'Total N' and the gene MAX are. Only their values can tell.
PARTIAL_SUMS = re.compile(r"all|(sub-?)?(total|sum)([ _.].*|\d+)?|.*[ _.](sub-?)?(total|sum)")
STATISTICS = re.compile(
    r"median|min(imum)?|max(imum)?|s\.?d\.?|std?[ _.]?(dev)?|standard[ _.]deviation|sem?"
    r"|var(iance)?|n|count|(species[ _.])?richness|freq(uency)?"
)
# What HTSeq and STAR could not assign to a gene.
UNCOUNTED = re.compile(
    "__(no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique)"
    "|n_(unmapped|multimapping|nofeature|ambiguous)"
)

# The values of a long table

# What is not listed under one of these headers was not found, and so is zero.
ABUNDANCES = re.compile("(read)?counts?|reads|n|freq|frequency|(rel|relative)?abundance|cover")
VALUES = re.compile(
    f"{ABUNDANCES.pattern}|values?|intensity|expression|concentration|amount|area|tpm|biomass"
)
