"""How likely the measurements are: built in or the user's own, for one run or for whole populations."""
