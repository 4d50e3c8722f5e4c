"""What fix and filter do with each kind of fault."""

import pytest
from faults_support import contents
from support import ask, codes, need, run, speaker_tables, write_tables, write_wav

from kaldi_doctor import Criteria, DoctorError, ReadSettings, RepairOptions, check, filter_directory, fix, frames

UTTS = ["ann-1", "ann-2", "bob-1", "bob-2"]
HEADERS = ReadSettings("headers")


def column(*values):
    return [f"{utt} {value}" for utt, value in zip(UTTS, values)]


@pytest.fixture
def make(tmp_path):
    """Utterances of 0.5, 1, 1.5 and 2 seconds."""

    def directory(**changes):
        paths = [write_wav(tmp_path / f"it's {utt}.wav", 8000 * place) for place, utt in enumerate(UTTS, 1)]
        tables = speaker_tables(UTTS) | {"text": column(*"abcd"), "wav.scp": column(*paths)}
        return write_tables(
            tmp_path / "data", tables | {name.replace("_scp", ".scp"): t for name, t in changes.items()}
        )

    return directory


def lines(directory, name):
    return (directory / name).read_text().splitlines()


def test_caches_are_measured_again_and_cost_no_utterance(make):
    data = make(utt2dur=["ann-1 0.50", "ann-2 N/A", "bob-2 9"], utt2num_frames=column(48, 98, 148))
    assert fix(data).utterances_kept == 4
    assert lines(data, "utt2dur") == column("0.50", 1, 1.5, 9)
    assert lines(data, "utt2num_frames") == column(48, 98, 148, 198)
    assert fix(data, settings=HEADERS).ok
    assert lines(data, "utt2dur") == column("0.50", 1, 1.5, 2)


def test_descriptive_tables_are_completed_or_set_aside(make):
    data = make(utt2uniq=["ann-2 ann-1"], utt2lang=["ann-1 en"], spk2gender=["ann F", "bob male"])
    result = fix(data)
    assert (result.ok, result.utterances_kept, codes(result)) == (True, 4, ["table-set-aside"])
    assert lines(data, "utt2uniq") == column("ann-1", "ann-1", "bob-1", "bob-2")
    assert lines(data, "spk2gender") == ["ann f", "bob m"]
    assert lines(result.record / "before", "utt2lang") == ["ann-1 en"]


def test_segments_are_brought_within_their_recordings(make, tmp_path):
    times = column("r -0.05 1", "r 1,0 1,5", "r 1 2.3", "r 1.5 -1")
    data = make(
        segments=times, wav_scp=[f"r {write_wav(tmp_path / 'r.wav', 32000)}"], utt2dur=column(1.05, 0.5, 1.3, 0.5)
    )
    assert codes(fix(data, settings=HEADERS)) == []
    assert lines(data, "segments") == column("r 0.0 1", "r 1.0 1.5", "r 1 2.0", "r 1.5 2.0")
    assert lines(data, "utt2dur") == column(1, 0.5, 1, 0.5)


def test_a_conflict_drops_the_utterance_from_every_table(make):
    side = {"utt2emo": column(*"wxyz"), "spk2age": ["ann 30", "bob 40"], "spk2long2utt": ["bob bob-1 bob-2"]}
    data = make(text=[*column(*"abcd"), "bob-1 another take"], **side)
    result = fix(data)
    assert [(loss.reason, loss.ids) for loss in result.dropped] == [("conflicting-lines in text", ["bob-1"])]
    assert not any(b"bob-1" in content for content, _ in contents(data).values())
    assert "text\t5\tdropped\tconflicting-lines in text\tbob-1 another take" in lines(result.record, "lines.tsv")


def test_a_short_segment_with_features_stays(make):
    data = make(segments=column("r 0 0.05", *["r 1 2"] * 3), wav_scp=["r r.wav"], feats_scp=column(*"abcd"))
    assert fix(data).outcome == "unchanged"
    (data / "feats.scp").unlink()
    assert fix(data).utterances_kept == 3


@pytest.mark.parametrize("table", ["text", "utt2spk"])
def test_a_large_loss_is_refused_unless_allowed(make, table):
    data = make(**{table: ["ann-1 ann"]})
    before = contents(data)
    status, report = ask("fix", data)
    assert (status, report["outcome"], contents(data)) == (1, "refused", before)
    assert "3 of 4 utterances" in report["findings"][0]["message"]
    assert not (data / ".backup").exists()
    assert ask("fix", data, "--max-loss", 1)[1]["utterances_kept"] == 1


def test_errors_that_remain_are_listed(make):
    done = run("fix", make(text=column("<s> a", *"bcd")[::-1]))
    assert done.returncode == 1
    assert "text: sorted" in done.stdout
    assert "ERROR reserved-word" in done.stdout


@pytest.mark.parametrize("speakers", [("1", "13"), ("a", "a-b"), ("bob", "ann")])
def test_prefixing_orders_any_speakers_and_keeps_the_mapping(tmp_path, speakers):
    owners = {"u1": speakers[1], "u2": speakers[0], "u3": speakers[1]}
    tables = {"utt2spk": [f"{u} {s}" for u, s in owners.items()], "text": [f"{u} {u}" for u in owners]}
    tables["ctm"] = [f"{u} 1 0 1 {u}" for u in owners]
    data = write_tables(tmp_path, tables)
    assert codes(fix(data)) == ["speaker-order"]
    assert fix(data, RepairOptions(prefix_speakers=True)).ok
    assert lines(data, "utt2original") == lines(data, "text")
    assert [line.replace(" 1 0 1", "") for line in lines(data, "ctm")] == lines(data, "text")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gbk", "什么"), ("big5", "你好"), ("cp1252", "café"), ("utf-16", "é 你"), ("utf-16-le", "é")],
)
def test_recoding(make, encoding, words):
    text = "".join(f"{line}\r\n" for line in column(words, "a", "b", words * 3 + "好" * (encoding == "gbk")))
    data = make(text=text.encode(encoding))
    assert not fix(data, dry_run=True).ok
    assert fix(data, RepairOptions(text_encoding=encoding, utf8_lines="recode")).ok
    assert lines(data, "text") == text.splitlines()


def test_recoding_asks_about_lines_that_are_utf8_and_refuses_the_wrong_encoding(make):
    data = make(text="ann-1 你好\nann-2 好\n".encode("gbk") + "bob-1 你好\nbob-2 café\n".encode())
    before = contents(data)
    with pytest.raises(DoctorError, match=r"text:3: 'bob-1 你好' is valid UTF-8 .*2 such lines"):
        fix(data, RepairOptions(text_encoding="gbk"))
    with pytest.raises(DoctorError, match="text:1: is not in ascii"):
        fix(data, RepairOptions(text_encoding="ascii", utf8_lines="keep"))
    assert contents(data) == before
    assert run("fix", data, "--text-encoding", "gbk", "--utf8-lines", "keep").returncode == 0
    assert lines(data, "text") == column("你好", "好", "你好", "café")


def test_recoding_needs_no_choice_where_no_line_is_utf8_and_keeps_the_bytes_of_paths(tmp_path):
    tables = {"utt2spk": "é-1 é\n", "text": "é-1 café\n", "wav.scp": "é-1 é.wav\n"}
    data = write_tables(tmp_path, {name: text.encode("cp1252") for name, text in tables.items()})
    assert fix(data, RepairOptions(text_encoding="cp1252")).ok
    assert (lines(data, "text"), (data / "wav.scp").read_bytes()) == (["é-1 café"], "é-1 ".encode() + b"\xe9.wav\n")


def test_the_hint_for_wrong_audio_converts_it(make, tmp_path):
    need("sox")
    data = make()
    write_wav(tmp_path / "it's bob-2.wav", 88200, rate=44100, channels=2)
    assert run(*check(data).having("error")[0].commands[0][1:]).returncode == 0
    assert codes(check(data, settings=ReadSettings("full"))) == []
    assert frames(data).frames.tolist() == [48, 98, 148, 198]


def test_missing_audio_is_dropped_only_from_level_headers_on(make, tmp_path):
    data = make()
    (tmp_path / "it's ann-2.wav").unlink()
    assert fix(data).outcome == "unchanged"
    assert fix(data, settings=HEADERS).dropped[0].ids == ["ann-2"]


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ("--min-frames 98 --max-frames 148", ["ann-2", "bob-1"]),
        ("--min-duration 1.5", ["bob-1", "bob-2"]),
        ("--max-duration=0.5", ["ann-1"]),
        ("--utt-list list", ["ann-2"]),
        ("--exclude_utt_list list", ["ann-1", "bob-1", "bob-2"]),
        ("--spk-list list", ["bob-1", "bob-2"]),
        ("--exclude-spk-list list", ["ann-1", "ann-2"]),
        ("--exclude-code transcript-empty", ["ann-1", "ann-2", "bob-2"]),
        ("--egs.chunk-width 147", ["bob-1", "bob-2"]),
        ("--egs.chunk-width 148", ["bob-2"]),
    ],
)
def test_filter(make, tmp_path, arguments, kept):
    make(text=column("a", "b", "", "d"), utt2emo=column(*"wxyz"), frame_shift="0.01\n")
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfann-2 more\r\n\r\nbob\r\n")
    assert ask("filter", "data", "new/subset", *arguments.split(), cwd=tmp_path)[0] == 0
    subset = tmp_path / "new/subset"
    assert check(subset).ok
    assert [line.split()[0] for line in lines(subset, "utt2emo")] == kept
    assert sorted(line.split()[0] for line in lines(subset, ".backup/filter/left_out.tsv")) == sorted({*UTTS} - {*kept})
    assert [path.name for path in subset.parent.iterdir()] == ["subset"]


def test_filter_overwrites_only_when_asked_and_keeps_the_old(make, tmp_path):
    data, subset = make(), write_tables(tmp_path / "subset", {"utt2spk": "mine\n"})
    with pytest.raises(DoctorError, match="exists"):
        filter_directory(data, subset)
    for unsafe in (data, tmp_path):
        with pytest.raises(DoctorError, match="is the source"):
            filter_directory(data, unsafe, overwrite=True)
    assert filter_directory(data, subset, Criteria(min_frames=999), overwrite=True).outcome == "refused"
    assert filter_directory(data, subset, overwrite=True).ok
    assert lines(subset, ".backup/replaced/utt2spk") == ["mine"]


def test_filter_does_not_guess_a_length(make, tmp_path):
    with pytest.raises(DoctorError, match="no length is known for 4 utterances"):
        filter_directory(make(wav_scp=column(*["cat x | rev |"] * 4)), tmp_path / "subset", Criteria(min_frames=1))
    assert not (tmp_path / "subset").exists()


def test_filter_leaves_a_directory_that_holds_archives(make, tmp_path):
    subset = write_tables(tmp_path / "subset", {"utt2spk": "mine\n", "data/raw_mfcc.1.ark": "x"})
    with pytest.raises(DoctorError, match="may point into"):
        filter_directory(make(), subset, overwrite=True)


def test_glued_lines_are_named_and_split(make):
    data = make(text="ann-1 a\nann-2 hellobob-1 c\nbob-2 d\n")
    assert codes(check(data)) == ["lines-glued"]
    assert fix(data).utterances_kept == 4
    assert lines(data, "text") == column("a", "hello", "c", "d")


def test_the_original_of_a_copy_is_implied_by_its_id(tmp_path):
    utts = ["a-1", "a-1-rev", "a-2", "a-2-rev", "sp0.9-a-1"]
    data = write_tables(tmp_path, {"utt2spk": [f"{utt} s" for utt in utts], "utt2uniq": ["a-1 a-1", "a-1-rev a-1"]})
    fix(data)
    assert [line.split()[1] for line in lines(data, "utt2uniq")] == ["a-1", "a-1", "a-2", "a-2", "a-1"]


def test_speech_is_not_dropped_over_a_spelling_or_an_absent_disk(make, tmp_path):
    good = write_wav(tmp_path / "audio/x.wav", 8000)
    paths = column(
        f'"{good}"',
        str(write_wav(tmp_path / "audio/y.wav", 8000)).replace("/y", "\\y"),
        *[f"{tmp_path}/nas/{n}.wav" for n in "ab"],
    )
    result = fix(data := make(wav_scp=paths), settings=HEADERS)
    assert (result.utterances_kept, codes(result)) == (4, ["files-elsewhere"])
    assert lines(data, "wav.scp")[:2] == column(good, tmp_path / "audio/y.wav")


def test_speech_is_not_dropped_over_an_unset_variable_or_the_unit_of_time(make, tmp_path):
    data = make()
    write_tables(data, {"wav.scp": [*lines(data, "wav.scp")[:3], "bob-2 cat $NO_SUCH_CORPUS/x.wav |"]})
    assert codes(fix(data, settings=ReadSettings("full"))) == ["program-missing"]
    times = column("r 0 1", "r 1 2", "r 0 1000", "r 1000 2000")
    data = make(segments=times, wav_scp=[f"r {write_wav(tmp_path / 'r.wav', 32000)}"])
    assert codes(fix(data, settings=HEADERS)) == ["segment-unit"]


def test_conversion_keeps_the_channel_of_each_side(make, tmp_path):
    need("sox")
    call = write_wav(tmp_path / "call.wav", 32000, channels=2)
    data = make(segments=column("a 0 1", "a 1 2", "b 0 1", "b 1 2"), wav_scp=[f"a {call}", f"b {call}"])
    assert fix(data, RepairOptions(convert_audio=True)).outcome == "unchanged"
    write_tables(data, {"reco2file_and_channel": ["a call A", "b call B"]})
    assert fix(data, RepairOptions(convert_audio=True)).ok
    assert [line[-9:] for line in lines(data, "wav.scp")] == ["remix 1 |", "remix 2 |"]


def test_filter_says_what_it_did_not_copy_and_which_rule_matched_nothing(make, tmp_path):
    result = filter_directory(make(**{"notes.md": "mine\n"}), tmp_path / "subset", Criteria(exclude_codes=["crlf"]))
    assert codes(result, "warning", "note") == ["code-unmatched", "files-not-copied"]
    assert "notes.md" in result.findings[1].message
