"""Choose what WeNet's dataset reads: a data.list, or the tables from which one will be made."""

from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.wenet.data_list import lists_shards, read_data_list
from kaldi_doctor.toolkits.wenet.decoding import WenetList
from kaldi_doctor.toolkits.wenet.raw_list import list_of_tables
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions


def read_list(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    if not path.is_dir():
        if lists_shards(path):
            raise DoctorError(
                f"{path}: lists shards, which are not opened; give the data directory that they came from"
            )
        return read_data_list(path, options, builder)
    if not (own := path / "data.list").is_file():
        return list_of_tables(path, options, builder)
    if lists_shards(own):
        builder.assume(f"{path} is read line by line; with the shards of its data.list, the batches will differ")
        return list_of_tables(path, options, builder)
    builder.assume(f"WeNet reads {own}, and not the tables beside it")
    return read_data_list(own, options, builder)
