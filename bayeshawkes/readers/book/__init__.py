"""Order-book feeds: what each row does to the book, and the best quotes after it."""
