# Transforms of a corner of the lichen pastures, and the richness expected after rarefaction.
library(vegan)
data(varespec)
x <- as.matrix(varespec[1:8, 1:12])
plain <- function(values) matrix(as.numeric(values), nrow(x))

smallest <- apply(x, 2, function(column) min(column[column > 0]))
log_means <- colMeans(log(x))
size_factors <- apply(x, 1, function(row) exp(median((log(row) - log_means)[is.finite(log_means)])))
medians <- apply(x, 2, median)
dilutions <- apply(x, 1, function(row) median((row / medians)[row > 0 & medians > 0]))

transforms <- list(
  sqrt = sqrt(x),
  log1p = log1p(x),
  log = log(x + 0.5),
  log2 = log2(x + 0.5),
  log10 = log10(x + 1),
  asinh = asinh(x / 5),
  presence = decostand(x, "pa"),
  total = decostand(x, "total"),
  cpm = decostand(x, "total") * 1e6,
  hellinger = decostand(x, "hellinger"),
  chord = decostand(x, "normalize"),
  rank = decostand(x, "rank"),
  clr = decostand(x, "clr", pseudocount = 1),
  rclr = decostand(x, "rclr", impute = FALSE),
  max = decostand(x, "max"),
  range = decostand(x, "range"),
  standardize = decostand(x, "standardize"),
  pareto = scale(x, scale = sqrt(apply(x, 2, sd))),
  negate = sweep(x, 2, ifelse(colnames(x) %in% c("Callvulg", "Vaccviti"), -1, 1), "*"),
  half_minimum = ifelse(x == 0, smallest[col(x)] / 2, x),
  wisconsin = wisconsin(x),
  chi_square = decostand(x, "chi.square"),
  log_normalize = log1p(x / rowSums(x) * median(rowSums(x))),
  median_of_ratios = x / size_factors,
  pqn = x / dilutions
)
data(mite)
richness <- as.numeric(rarefy(mite[1:3, ], 20))
jsonlite::write_json(
  list(transforms = lapply(transforms, plain), richness_at_20 = richness),
  "tests/reference/transforms.json", digits = I(13), na = "null"
)
