"""FunASR, whose scp2jsonl turns wav.scp and text into the manifest that it trains from."""

from kaldi_doctor.profiles.loaders import ON_FILTER_BANKS, LoaderProfile, on_audio, on_tables
from kaldi_doctor.profiles.profile import Rulings, for_each

_LEFT_OUT = "scp2jsonl prints 'source file not found', leaves the utterance out and exits 0"
_RULINGS: Rulings = {
    **on_tables("scp2jsonl"),
    **on_audio("scp2jsonl stops at a file that it cannot decode, and leaves out one that it cannot find"),
    **ON_FILTER_BANKS,
    **for_each("entry-unsupported file-missing", "error", _LEFT_OUT),
    **for_each("ids-unused", "warning", "scp2jsonl follows wav.scp, so those lines are not trained on"),
    **for_each("duplicate-line", "note", "scp2jsonl keeps one of them"),
}


class Funasr(LoaderProfile):
    name = "funasr"
    title = "FunASR"
    accepted_audio = "a form that FunASR loads"
    rulings = _RULINGS
    used_tables = frozenset({"wav.scp", "text", "segments"})
    takes_pipes = False
    takes_segments = False
    goes_by_utt2spk = False


FUNASR = Funasr()
