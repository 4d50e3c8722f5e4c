"""Corpora for the report, and a reader of its page."""

from html.parser import HTMLParser

from chain_support import SMALL_RUN, lengths, write_data
from support import write_tables

from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.render.html.write import write_report

DOOMED_RUN = [*SMALL_RUN, "--trainer.num-chunk-per-minibatch", "512"]
MARKUP = "<img/src=x.png>\"'&amp;</title></svg>{{7*7}}"


def write_corpus(folder, frames=None, transcripts=None):
    """Ten characters a second, unless `transcripts` says otherwise."""
    frames = frames or lengths(median=250)
    text = {utt: " ".join(["hello"] * max(n // 50, 1)) for utt, n in frames.items()} | (transcripts or {})
    return write_data(folder, frames, text=[f"{utt} {words}" for utt, words in text.items()])


def write_corpus_with_markup(folder):
    """The markup stands in the directory's name, a speaker, an outlier, a finding and an unknown word."""
    utt = f"z{MARKUP}-1"
    frames = lengths(median=250) | {utt: 150_000}
    write_tables(folder / "lang", {"words.txt": ["<eps> 0", "hello 1"]})
    return write_corpus(folder / "<b>'data\"", frames, {utt: f"{MARKUP} \x1b <s>"})


def report_on(data, chain=None, lang=None, settings=None):
    """The report, and its page as parsed."""
    out = (data[0] if isinstance(data, list) else data).parent / "report.html"
    report = write_report(data, out, CheckOptions(no_wav=True, lang=lang), settings, chain=chain)
    return report, Page(out)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.elements, self.text = path, [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    @property
    def sections(self):
        return [section["id"] for section in self.all("section")]
