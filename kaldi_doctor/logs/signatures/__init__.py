"""The table of known log messages, one module per topic. `logs.table` gathers them."""
