# Ellipses, hulls and lines for the plots. Run from the repository's root.
suppressMessages(library(vegan))
xy <- as.matrix(iris[51:62, 1:2])
one <- rep("a", nrow(xy))
pdf(NULL)
plot(xy)
spread <- function(level) {
  e <- ordiellipse(xy, one, kind = "sd", conf = level, draw = "none")$a
  list(level = level, center = e$center, shape = unname(e$cov * e$scale^2))
}
# Points on the border of a confidence region are those whose Hotelling test has p = 1 - level.
confidence <- function(level) {
  n <- nrow(xy)
  t2 <- 2 * (n - 1) / (n - 2) * qf(level, 2, n - 2)
  shape <- cov(xy) * t2 / n
  border <- colMeans(xy) + t(chol(shape))[, 1]
  p <- anova(lm(sweep(xy, 2, border) ~ 1), test = "Hotelling-Lawley")[1, "Pr(>F)"]
  stopifnot(abs(p - (1 - level)) < 1e-10)
  list(level = level, center = colMeans(xy), shape = unname(shape))
}
weights <- seq_len(nrow(xy))
jsonlite::write_json(
  list(
    xy = unname(xy),
    spread = lapply(c(0.5, 0.69, 0.95), spread),
    confidence = lapply(c(0.5, 0.95, 0.99), confidence),
    hull = sort(chull(xy)) - 1,
    y_on_x = unname(fitted(lm(xy[, 2] ~ xy[, 1]))),
    x_on_y = unname(fitted(lm(xy[, 1] ~ xy[, 2]))),
    weighted = unname(fitted(lm(xy[, 2] ~ xy[, 1], weights = weights))),
    principal = unname(prcomp(xy)$rotation[, 1])
  ),
  "tests/reference/outlines.json", digits = NA, auto_unbox = TRUE
)
