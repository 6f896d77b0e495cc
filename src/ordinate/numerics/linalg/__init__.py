"""The decompositions behind the linear methods and PCoA."""
