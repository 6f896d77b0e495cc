"""The container, the result, alignment by id and the layout of slots in AnnData."""
