"""The method for mixed, incomplete and weakly labelled tables: rows are near, not equal."""
