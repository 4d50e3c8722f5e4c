"""How many jobs made the tree and the lattices. The trainer splits the data into as many."""

from dataclasses import replace

from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.inputs.number_files import whole_number
from kaldi_doctor.forecasting.inputs.required_files import require_plain_number
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.train_options import MOST_KALDI_JOBS


def read_job_counts(inputs: RunInputs, *, from_lattices: bool) -> None:
    options = inputs.options
    if options.tree_dir:
        inputs.corpus = replace(inputs.corpus, tree_jobs=whole_number(options.tree_dir / "num_jobs", MOST_KALDI_JOBS))
    if inputs.corpus.stored_egs:
        return
    if not from_lattices:
        if options.nj and "nj" not in dict(options.egs_opts):
            inputs.assume(
                f'{options.egs_script_jobs} egs jobs, the default of this script; --egs.opts "--nj N" sets them'
            )
        return
    if options.lat_dir and (jobs := whole_number(options.lat_dir / "num_jobs", MOST_KALDI_JOBS)):
        require_plain_number(inputs, options.lat_dir / "num_jobs")
        per_utt = (options.lat_dir / "per_utt").is_file()
        inputs.corpus = replace(inputs.corpus, lattice_jobs=(jobs, per_utt))
        inputs.options = replace(
            options, nj=options.nj or jobs, per_utt=per_utt if options.per_utt is None else options.per_utt
        )
        if (inputs.options.nj, inputs.options.per_utt) != (jobs, per_utt):
            inputs.require(f"the lattices are made again in {counted(inputs.options.nj or jobs, 'job')}")
    elif options.nj is None:
        inputs.assume("the lattices have one job; give --lat-nj or --lat-dir", "jobs")
