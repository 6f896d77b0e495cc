# PCA of the first 12 decathletes by prcomp, ade4, FactoMineR and vegan.
suppressMessages({
  library(ade4)
  library(FactoMineR)
  library(vegan)
})
athletes <- read.csv("datasets/olympic.csv", row.names = 1)
table <- athletes[1:12, 1:5]
new <- athletes[13:15, 1:5]
weights <- 1 + seq_len(12) %% 4
feature_weights <- c(2, 0.5, 1, 3, 0.25)
plain <- function(values) unname(as.matrix(values)[, 1:3])

flags <- c(FALSE, TRUE)
by_prcomp <- function(center, scale) {
  fit <- prcomp(table, center = center, scale. = scale)
  list(center = center, scale = scale, eigenvalues = fit$sdev^2, scores = plain(fit$x),
       loadings = plain(fit$rotation), new = plain(predict(fit, new)))
}

by_ade4 <- function(center, scale, weighted, feature_weighted) {
  rows <- if (weighted) weights / sum(weights) else rep(1 / 12, 12)
  columns <- if (feature_weighted) feature_weights else rep(1, 5)
  fit <- dudi.pca(table, rows, columns, center, scale, scannf = FALSE, nf = 3)
  rebuilt <- as.matrix(fit$li[, 1:2]) %*% t(fit$c1[, 1:2])
  list(center = center, scale = scale, weighted = weighted, feature_weighted = feature_weighted,
       eigenvalues = fit$eig, scores = plain(fit$li), unit_scores = plain(fit$l1),
       loadings = plain(fit$c1 * sqrt(columns)), feature_scores = plain(fit$co * sqrt(columns)),
       new = plain(suprow(fit, new)$lisup), rebuilt = unname(t(t(rebuilt) * fit$norm + fit$cent))[1:3, ])
}

by_factominer <- function(scale) {
  fit <- PCA(cbind(table, athletes[1:12, 6]), scale, ncp = 3, row.w = weights, col.w = feature_weights,
             quanti.sup = 6, graph = FALSE)
  list(scale = scale, summary = unname(fit$eig), correlations = plain(fit$var$cor),
       supplementary = unname(fit$quanti.sup$cor[1, ]),
       feature_cos2 = plain(fit$var$cos2), sample_cos2 = plain(fit$ind$cos2),
       feature_contributions = plain(fit$var$contrib), sample_contributions = plain(fit$ind$contrib))
}

by_vegan <- function(scale) {
  batch <- factor(seq_len(12) %% 3)
  fit <- rda(table ~ Condition(batch + weights), scale = scale)
  at <- function(display, scaling) plain(scores(fit, 1:3, display, scaling = scaling, const = 1))
  list(scale = scale, eigenvalues = unname(fit$CA$eig), total = fit$CA$tot.chi,
       samples = lapply(1:3, at, display = "sites"), features = lapply(1:3, at, display = "species"))
}

over <- function(method, count) do.call(Map, c(method, unname(expand.grid(rep(list(flags), count)))))
jsonlite::write_json(
  list(prcomp = over(by_prcomp, 2), ade4 = over(by_ade4, 4), factominer = over(by_factominer, 1),
       vegan = over(by_vegan, 1)),
  "tests/reference/pca.json", digits = I(13), auto_unbox = TRUE
)
