"""A line's learner: from a stop's evidence, and the stops that have labels, to the chance of each cause."""
