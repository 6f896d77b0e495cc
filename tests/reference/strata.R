# Split-plot analyses of variance, with sums of squares added over three responses.
set.seed(1)
samples <- expand.grid(week = 0:3, subject = 1:12)
samples$arm <- c("a", "b", "c")[c(1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3)][samples$subject]
samples$age <- round(rnorm(12, 40, 10))[samples$subject]
values <- round(matrix(rnorm(144), 48) + matrix(rnorm(36), 12)[samples$subject, ] + samples$week / 3, 3)

strata <- function(y) {
  fit <- aov(y ~ age + arm * factor(week) + Error(factor(subject)), samples)
  lapply(summary(fit), function(it) it[[1]])
}
each <- lapply(1:3, function(j) strata(values[, j]))
rows <- do.call(rbind, lapply(1:2, function(stratum) {
  df <- each[[1]][[stratum]]$Df
  ss <- rowSums(sapply(each, function(it) it[[stratum]]$`Sum Sq`))
  last <- length(df)
  data.frame(df = df, ss = ss, F = ss / df / (ss[last] / df[last]), residual_df = df[last])[-last, ]
}))
jsonlite::write_json(
  list(samples = samples, values = values, rows = rows), "tests/reference/strata.json",
  dataframe = "columns", digits = 12
)
