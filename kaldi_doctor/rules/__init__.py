"""What is wrong with a data directory, one module for each topic. Rules judge; they never write."""
