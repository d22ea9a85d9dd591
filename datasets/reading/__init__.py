"""Table files split into cells of text, and the values that those cells spell."""
