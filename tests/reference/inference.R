# Reference values for covariates and permutation tests. Run from the repository's root.
suppressMessages(library(vegan))
data(dune, dune.env, varespec, varechem, mite, mite.env, mite.xy)

# Real effects all get the smallest p, so two columns without an effect make p telling.
with_noise <- function(env) {
  row <- seq_len(nrow(env))
  cbind(env, noise = sin(7 * row^2), third = factor(row %% 3))
}
anova_rows <- function(fit) {
  fit <- fit[!rownames(fit) %in% c("Residual", "Total"), ]
  list(terms = I(rownames(fit)), values = unname(as.matrix(fit)))
}
statistic <- function(value, p) list(statistic = value, p = p)

# vegan stops looking for a median early. This is its own betadisper, made to search to the end.
patient <- new.env(parent = asNamespace("vegan"))
patient$optim <- function(...) optim(..., control = list(reltol = 0, maxit = 10000))
for (name in c("betadisper", "ordimedian")) {
  patient[[name]] <- `environment<-`(get(name, asNamespace("vegan")), patient)
}

one_set <- function(table, env, formulas, groups, numbers) {
  env <- with_noise(env)
  set.seed(1)
  perms <- shuffleSet(nrow(table), 99)
  bray <- vegdist(table)
  models <- list()
  for (formula in formulas) for (by in c("terms", "margin")) {
    fit <- adonis2(as.formula(paste("bray ~", formula)), env, permutations = perms, by = by)
    models[[length(models) + 1]] <- c(list(formula = formula, by = by), anova_rows(fit))
  }
  spread <- function(group, type) {
    fit <- suppressWarnings(betadisper(bray, env[[group]], type = type))
    test <- permutest(fit, permutations = perms, pairwise = TRUE)
    exact <- suppressWarnings(patient$betadisper(bray, env[[group]], type = type))
    exact_test <- permutest(exact, permutations = perms, pairwise = TRUE)
    adjusted <- suppressWarnings(patient$betadisper(bray, env[[group]], type, bias.adjust = TRUE))
    list(adjusted_F = anova(adjusted)$F[1], distances = unname(exact$distances), F = exact_test$tab[1, 4], plain_F = test$tab[1, 4],
         p = test$tab[1, 6], t = I(unname(exact_test$statistic[-1])),
         pair_p = I(unname(test$pairwise$permuted)))
  }
  by_group <- sapply(groups, simplify = FALSE, function(group) {
    ranked <- anosim(bray, env[[group]], permutations = perms)
    pairs <- combn(levels(env[[group]]), 2, function(pair) {
      kept <- env[[group]] %in% pair
      side <- env[[group]][kept]
      unlist(adonis2(vegdist(table[kept, ]) ~ side, permutations = 0)[1, 2:4], use.names = FALSE)
    })
    list(anosim = statistic(ranked$statistic, ranked$signif), pairs = t(pairs),
         median = spread(group, "median"), centroid = spread(group, "centroid"))
  })
  mantels <- sapply(c("pearson", "spearman"), simplify = FALSE, function(method) {
    real <- dist(env[numbers])
    fits <- list(
      real = mantel(bray, real, method, perms),
      noise = mantel(bray, dist(env$noise), method, perms),
      partial = mantel.partial(bray, dist(env$noise), real, method, perms)
    )
    lapply(fits, function(fit) statistic(fit$statistic, fit$signif))
  })
  pca <- prcomp(table)$x
  other <- cbind(env$noise, seq_len(nrow(env)) %% 5, cos(seq_len(nrow(env))))
  turned <- protest(pca[, 1:2], other[, 1:2], permutations = perms)
  wider <- suppressWarnings(procrustes(pca[, 1:2], other, symmetric = TRUE))
  fit <- envfit(pca[, 1:2], env, permutations = perms)

  weights <- 1 + seq_len(nrow(env)) %% 4
  weighted <- ade4::dudi.pca(table, weights / sum(weights), scale = FALSE, scannf = FALSE)$li
  weighted_r2 <- function(values) summary(lm(values ~ as.matrix(weighted), weights = weights))$r.squared
  factors <- envfit(weighted, env["third"], w = weights, permutations = perms)$factors
  list(
    permutations = unname(unclass(as.matrix(perms)))[, ], models = models, groups = by_group,
    numbers = I(numbers), mantel = mantels,
    procrustes = c(statistic(turned$t0, turned$signif), list(
      m2 = turned$ss, wider_m2 = wider$ss,
      residuals = unname(residuals(procrustes(pca[, 1:2], other[, 1:2]))))),
    covariates = list(
      r2 = as.list(c(fit$vectors$r, fit$factors$r)), p = c(fit$vectors$pvals, fit$factors$pvals),
      adjusted = p.adjust(c(fit$vectors$pvals, fit$factors$pvals), "BH"),
      arrows = unname(scores(fit, "vectors")), centroids = unname(fit$factors$centroids)),
    weighted = list(
      r2 = c(weighted_r2(env$noise), unname(factors$r)),
      p = c(mean(c(TRUE, apply(perms, 1, function(take) weighted_r2(env$noise[take])) >=
                     weighted_r2(env$noise))), unname(factors$pvals)))
  )
}

results <- list(
  dune = one_set(dune, dune.env, c("Management * A1", "Use", "noise + Moisture + third", "Use + Use:A1"),
                 c("Management", "Use", "third"), "A1"),
  varespec = one_set(varespec, varechem, c("N + P + noise", "third * Al", "third"), "third",
                     c("N", "P", "K")),
  mite = one_set(mite, cbind(mite.env, mite.xy),
                 c("WatrCont + Substrate + third + noise", "Shrub * third", "third"),
                 c("Shrub", "third"), c("SubsDens", "WatrCont"))
)
jsonlite::write_json(results, "tests/reference/inference.json", digits = 13, auto_unbox = TRUE)
