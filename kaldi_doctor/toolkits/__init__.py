"""Batch forecasts for other toolkits: one model of examples, filters, batches and ranks, and an adapter for each."""
