# The worked examples that the books print no numbers for. Reads the folder in ORDINATE_DATA.
library(vegan)
set.seed(1)
folder <- Sys.getenv("ORDINATE_DATA")

# Slots are read as attributes, so that phyloseq and Biobase need not be installed.
load(file.path(folder, "GlobalPatterns.RData"))
slots <- attributes(GlobalPatterns)
counts <- slots$otu_table
attributes(counts) <- attributes(counts)["dim"]
samples <- slots$sam_data
attributes(samples) <- attributes(samples)["names"]
counts <- t(counts[rowSums(counts >= 3) >= 2, ])
type <- samples$SampleType
bray <- vegdist(decostand(counts, "total"))
values <- cmdscale(bray, eig = TRUE)$eig
permanova <- adonis2(bray ~ type)
microbiome <- list(
  taxa = ncol(counts), explained = values[1:3] / sum(values),
  stress = metaMDS(bray, try = 200, trymax = 200, trace = 0)$stress,
  F = permanova$F[1], r2 = permanova$R2[1], dispersion = anova(betadisper(bray, type))$F[1]
)

load(file.path(folder, "xq.rda"))
slots <- attributes(xq)
genes <- as.data.frame(asinh(t(na.omit(slots$assayData$exprs))))
group <- attributes(slots$phenoData)$data$sampleGroup
weights <- 1 / as.numeric(table(group)[as.character(group)])
hiiragi <- list(
  plain = ade4::dudi.pca(genes, scannf = FALSE)$eig[1:3],
  balanced = ade4::dudi.pca(genes, row.w = weights / sum(weights), scannf = FALSE)$eig[1:3]
)

jsonlite::write_json(list(microbiome = microbiome, hiiragi = hiiragi),
                     "tests/reference/examples.json", digits = 12, auto_unbox = TRUE)
