"""From logs to the cause of a failure: read, match signatures, rank causes above their knock-ons."""
