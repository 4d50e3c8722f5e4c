"""`explain`: read logs, match known messages, and rank causes above the errors that follow from them."""
