# Gower's distance of mixed columns, by cluster::daisy.
set.seed(1)
n <- 14
plants <- data.frame(
  height = round(rlnorm(n), 2), form = factor(sample(c("herb", "shrub", "tree"), n, TRUE)),
  # Levels that are out of alphabetical order, and of which two do not occur.
  shade = factor(sample(c("none", "some", "deep"), n, TRUE),
                 c("none", "some", "much", "deep", "dark"), ordered = TRUE),
  thorny = runif(n) < 0.4, frost = round(rnorm(n), 2), fleshy = runif(n) < 0.6
)
incomplete <- plants
for (column in names(plants)) incomplete[sample(n, 2), column] <- NA
tables <- list(
  complete = plants, incomplete = incomplete,
  constants = cbind(incomplete, site = factor("a"), year = 2020, native = TRUE, toxic = FALSE),
  no_numbers = plants[c("form", "shade", "thorny")],
  only_numbers = cbind(incomplete[c("height", "frost")], rank = seq_len(n))
)
found <- lapply(tables, function(x) {
  list(table = as.list(x), distances = c(suppressWarnings(cluster::daisy(x, "gower"))))
})
jsonlite::write_json(found, "tests/reference/gower.json", digits = I(13), na = "null")
