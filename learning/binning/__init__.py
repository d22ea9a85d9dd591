"""Tables cut into bins, for the learners that grow trees from histograms."""
