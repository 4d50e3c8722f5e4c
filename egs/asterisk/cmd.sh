# How jobs are run. On a cluster, use queue.pl or slurm.pl with the options of your site.
export train_cmd=run.pl
