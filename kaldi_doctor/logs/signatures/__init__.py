"""The known log messages, one module per topic. `logs.all_signatures` gathers them."""
