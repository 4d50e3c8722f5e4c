"""What the forecasts of all toolkits share: examples, filters, batches, ranks and the result."""
