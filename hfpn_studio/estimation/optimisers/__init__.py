"""Point estimators that search on the free run, one file each, and what they share."""
