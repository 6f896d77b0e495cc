# Distances along trees, by ape: between tips, and from the root.
library(ape)
set.seed(1)
bushy <- di2multi(rtree(25), 0.3)
bushy$edge.length[c(2, 5, 11)] <- 0
bushy$node.label <- as.character(sample(100, bushy$Nnode))
digits <- rtree(12, tip.label = as.character(12:1), br = function(n) 10^runif(n, -9, 3))
digits$root.edge <- 0.5
trees <- list(
  binary = rtree(20), bushy = bushy, digits = digits,
  unrooted = reorder(unroot(rtree(15)), "postorder"),
  ladder = compute.brlen(stree(10, "left"), runif)
)
found <- lapply(trees, function(tree) {
  list(
    newick = write.tree(tree, digits = 15), edge = tree$edge, tips = tree$tip.label,
    lengths = tree$edge.length, node_labels = tree$node.label, root_length = tree$root.edge,
    between = unname(cophenetic(tree)), depths = node.depth.edgelength(tree)[1:Ntip(tree)]
  )
})
jsonlite::write_json(
  found, "tests/reference/tree.json", digits = I(13), auto_unbox = TRUE, null = "null"
)
