"""Read the words of one item: terms, clauses and negation. Pure, and free of any code pool."""
