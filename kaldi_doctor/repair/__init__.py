"""The only code that changes a data directory: a plan is made in memory, then applied as one transaction."""
