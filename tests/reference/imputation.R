# Needs missMDA. Every 11th cell, counted along the rows, is hidden.
library(missMDA)

fill <- function(name, rank, weighted = FALSE) {
  x <- as.matrix(read.csv(sprintf("datasets/%s.csv", name), row.names = 1))
  hidden <- ((row(x) - 1) * ncol(x) + col(x) - 1) %% 11 == 0
  x[hidden] <- NA
  weights <- if (weighted) seq_len(nrow(x)) %% 3 + 1 else rep(1, nrow(x))
  filled <- imputePCA(x, ncp = rank, row.w = weights / sum(weights), threshold = 1e-14,
                      maxiter = 5000)$completeObs
  list(dataset = name, rank = rank, weights = weights, filled = t(filled)[t(hidden)])
}

fits <- list(fill("wine", 3), fill("olympic", 2, weighted = TRUE), fill("dune", 2), fill("iris", 2))
jsonlite::write_json(list(version = format(packageVersion("missMDA")), fits = fits),
                     "tests/reference/imputation.json", digits = 8, auto_unbox = TRUE)
