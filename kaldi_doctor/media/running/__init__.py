"""Where reading runs: worker processes, cluster jobs, and the commands of pipes."""
