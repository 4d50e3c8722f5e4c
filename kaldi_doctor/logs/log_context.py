"""What the text around a message shows: which toolkit ran, and on which directories."""

import re

from kaldi_doctor.logs.template import Fields, Hit

_REACH = 4000
_DATA_DIR = re.compile(r"(?<![\w./-])(?:data|dump/(?:raw|fbank)(?:/org)?)/(?!lang|local)[\w+-]+(?:\.\d[\w+-]*)?")
_LANG_DIR = re.compile(r"(?<![\w./-])data/lang[\w+-]*")
_TABLE_DIR = re.compile(r"([\w./+-]+)/(?:utt2spk|spk2utt|text|segments|utt2dur|(?:wav|feats|cmvn)\.scp)\b")
_KALDI_LINE = re.compile(r"(?:WARNING|ERROR|LOG|ASSERTION_FAILED) \([\w.-]*[\[:]|(?:utils|steps)/\S+: ")
# A toolkit that builds on another comes before it. All of them may use Kaldi's scripts.
_TOOLKIT_MARKS = {
    "FunASR": (b"funasr/", b"funasr\\", b"funasr."),
    "WeSpeaker": (b"wespeaker/", b"wespeaker."),
    "WeNet": (b"wenet/", b"wenet."),
    "ESPnet": (b"espnet2/", b"espnet2.", b"espnet/", b"asr.sh:"),
    "icefall": (b"icefall/", b"icefall.", b"lhotse/", b"lhotse.", b"Failingcriterion:"),
    "PyTorch": (b"torch/", b"torch.", b"torch\\"),  # any other trainer
    "Kaldi": (b"steps/", b"kaldi::", b"LOG(", b"nnet3"),
}


def toolkit(hit: Hit) -> Fields:
    """A message of Kaldi's own programs and scripts is Kaldi's, whichever recipe ran them."""
    if _KALDI_LINE.match(hit.record):
        return {"toolkit": "Kaldi"}
    text = hit.block.squeezed
    return next(({"toolkit": name} for name, marks in _TOOLKIT_MARKS.items() if any(m in text for m in marks)), {})


def data_dir(hit: Hit) -> Fields:
    """The data directory that the log named last before the message, or else first after it."""
    block, (start, end) = hit.block, hit.match.span()
    named = (
        _TABLE_DIR.findall(hit.record)[:1]
        or _DATA_DIR.findall(block.before(start, _REACH) + hit.record[len(block.head(start).strip()) :])
        or _DATA_DIR.findall(block.after(end))[:1]
    )
    return {"dir": without_split(named[-1])} if named else {}


def lang_dir(hit: Hit) -> Fields:
    named = _LANG_DIR.findall(hit.block.before(hit.match.start(), _REACH) + " " + hit.record)
    return {"lang": named[-1]} if named else {}


def without_split(folder: str) -> str:
    """The data directory that a folder such as data/train/split4/1 was split from."""
    return re.sub(r"/split\d+(utt)?/\w+$", "", folder)
