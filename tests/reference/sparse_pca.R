# Needs PMA. Its own centring subtracts one grand mean, so columns are centred here.
library(PMA)

fit <- function(name, scale, l1, n_axes) {
  x <- scale(as.matrix(read.csv(sprintf("datasets/%s.csv", name), row.names = 1)), scale = scale)
  # PMA bisects to an absolute 1e-6 and stops at steps of 1e-7. Large units and restarts from its
  # own answer take it closer to the optimum.
  found <- NULL
  for (round in 1:100) {
    found <- SPC(1e4 * x, sumabsv = l1, K = n_axes, niter = 5000, v = found$v, center = FALSE,
                 trace = FALSE)
  }
  list(dataset = name, scale = scale, l1 = l1, loadings = found$v,
       cumulative = found$prop.var.explained)
}

fits <- list(
  fit("wine", TRUE, 2, 3), fit("wine", TRUE, 1.3, 4), fit("olympic", TRUE, 1.8, 3),
  fit("dune", FALSE, 2.5, 4), fit("varespec", FALSE, 1.2, 3)
)
jsonlite::write_json(list(version = format(packageVersion("PMA")), fits = fits),
                     "tests/reference/sparse_pca.json", digits = 10, auto_unbox = TRUE)
