# vegan's best NMDS of real and simulated tables, and what it derives from that of dune.
suppressMessages(library(vegan))
data(dune, varespec, mite)
set.seed(1)

# Species with Gaussian niches. Narrow niches leave many pairs with no species in common.
simulate <- function(n, p, width, gradients) {
  sites <- matrix(runif(n * gradients), n)
  optima <- matrix(runif(p * gradients), p)
  squared <- outer(rowSums(sites^2), rowSums(optima^2), "+") - 2 * sites %*% t(optima)
  counts <- matrix(rpois(n * p, 5 * exp(-squared / (2 * width^2))), n)
  pmin(counts[rowSums(counts) > 0, ], 9)
}
tables <- list(
  dune = dune, varespec = varespec, mite = mite, broad = simulate(60, 30, 0.3, 3),
  narrow = simulate(170, 50, 0.125, 2), folded = simulate(160, 60, 0.2, 3)
)
fit <- function(table, ...) {
  metaMDS(tables[[table]], try = 40, trymax = 40, autotransform = FALSE, trace = 0, ...)
}
case <- function(table, distance = "bray", k = 2, weak = TRUE) {
  found <- fit(table, distance = distance, k = k, weakties = weak, binary = distance == "jaccard")
  list(table = table, distance = distance, n_axes = k, weak = weak, stress = found$stress)
}
# The steps of metaMDS, with a descent that goes on to many digits.
derived <- function(distance) {
  d <- vegdist(dune, distance)
  start <- fit("dune", distance = distance)$points
  found <- monoMDS(d, start, sratmax = 1 - 1e-14, sfgrmin = 1e-12, maxit = 5000)
  scores <- postMDS(found$points, d)
  list(scores = unname(scores[, ]), goodness = goodness(found),
       features = unname(wascores(scores, dune, expand = TRUE)[, ]))
}
bray <- derived("bray")
euclidean <- derived("euclidean")
cases <- c(
  lapply(names(tables), case), lapply(names(tables), case, k = 3),
  lapply(names(tables), case, distance = "jaccard"), lapply(names(tables), case, weak = FALSE),
  list(case("mite", "manhattan"), case("varespec", "euclidean"), case("broad", k = 5))
)

jsonlite::write_json(
  list(
    tables = lapply(tables[4:6], function(x) apply(x, 1, paste, collapse = "")), cases = cases,
    bray = bray, euclidean = euclidean
  ),
  "tests/reference/nmds.json", digits = I(9), auto_unbox = TRUE
)
