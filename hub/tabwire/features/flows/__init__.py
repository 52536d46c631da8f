"""Functions, chains and macros: one interpreter of blocks, on the one run engine."""
