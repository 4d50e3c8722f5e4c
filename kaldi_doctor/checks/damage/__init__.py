"""Tables whose lines were joined, broken, cut short or given a header. `check` reports this, and a repair mends it."""
