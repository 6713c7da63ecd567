"""Runs under error control by backward differentiation, which suits stiff nets and others alike."""
