"""A directory under check, with what several detectors need of it."""

from functools import cached_property

from kaldi_doctor.checks.lang.vocabulary import Vocabulary
from kaldi_doctor.checks.media.scp_table import ScpTable
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.profile import Profile
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.odd_spaces import ODD_SPACES, spaces_made_plain
from kaldi_doctor.tables.table import Table


class Subject:
    def __init__(self, measured: Measurements, options: CheckOptions, text_as_saved: Table | None = None) -> None:
        self.measured = measured
        self.data = measured.data
        self.options = options
        self._text_as_saved = text_as_saved

    def as_saved(self, table: Table) -> Table:
        """The table with the very bytes of its file."""
        return self._text_as_saved if self._text_as_saved and table.name == "text" else table

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        text = self.data.get("text")
        return Vocabulary(self.options.lang, text) if self.options.lang and text else None

    @cached_property
    def audio(self) -> ScpTable | None:
        table, readings = self.data.get("wav.scp"), self.measured.audio
        return ScpTable(self.measured, table, readings) if table and readings else None

    def matrices(self, name: str) -> ScpTable | None:
        table, readings = self.data.get(name), self.measured.matrices(name)
        return ScpTable(self.measured, table, readings) if table and readings else None

    def release(self, name: str) -> None:
        """Free the memory of a table, and of what was made from it."""
        self.data.release(name)
        if name == "text":
            vars(self).pop("vocabulary", None)


def subject_of(data: DataDir, options: CheckOptions, settings: ReadSettings | None, profile: Profile) -> Subject:
    """Where an odd space such as U+3000 follows the ids of `text`, the subject reads it as a plain space.

    The space is then one finding, as a CR is, and does not also make every id look wrong.
    """
    text = data.get("text")
    if text and not (alignment := data.alignment("text")).exact:
        beyond_ascii = bytes(text.keys.take(alignment.places < 0).as_lines()).translate(None, bytes(range(0x20, 0x80)))
        if spaces := [space for space in ODD_SPACES if space.encode() in beyond_ascii]:
            view = data.with_table("text", spaces_made_plain(data, text, spaces))
            return Subject(Measurements(view, settings, profile), options, text_as_saved=text)
    return Subject(Measurements(data, settings, profile), options)
