"""Problems, their likelihood, and the methods that estimate their unknowns."""
