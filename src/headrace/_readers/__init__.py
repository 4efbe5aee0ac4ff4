"""Storage formats: which samples there are, and where their bytes lie."""
