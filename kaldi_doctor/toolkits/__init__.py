"""Batch forecasts for other toolkits: what they share in batching/, then a folder for each. See registry.py."""
