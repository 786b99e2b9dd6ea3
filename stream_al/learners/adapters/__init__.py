"""The classifiers of river and scikit-learn as learners."""
