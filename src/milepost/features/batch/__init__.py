"""Reads many documents or rows, one by one, into a table whose every cell has its passage. And searches them."""

FOR_EACH = "for_each"
