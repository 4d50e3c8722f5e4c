"""What is the case in a data directory. A check changes nothing, and leaves it to a profile how bad a fault is."""
