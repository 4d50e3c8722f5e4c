"""Ways to break a small recipe, each with the step that then fails and the rule that finds the fault beforehand.

Both are shell scripts, which run in a copy of the recipe. `job` runs a program as run.pl does.
"""

from typing import NamedTuple

UTTS = ["a-1", "a-2", "b-1", "b-2"]
D, LANG, DICT = "data/train", "data/lang", "data/dict"
CHECK, FULL = f"check {D}", f"check {D} --level full"
WITH_CONFIG, WITH_LANG = f"{CHECK} --feat-config conf/mfcc.conf", f"{CHECK} --lang {LANG}"

MFCC = f"job compute-mfcc-feats --config=conf/mfcc.conf scp,p:{D}/wav.scp ark:/dev/null"
CUT = f"job extract-segments scp,p:{D}/wav.scp {D}/segments ark:/dev/null"
COPY = f"job copy-feats scp:{D}/feats.scp ark:/dev/null"
CMVN = f"job compute-cmvn-stats --spk2utt=ark:{D}/spk2utt scp:{D}/feats.scp ark:/dev/null"
APPLY_CMVN = f"job apply-cmvn --utt2spk=ark:{D}/utt2spk scp:{D}/cmvn.scp scp:{D}/feats.scp ark:/dev/null"
SELECT = f"job select-voiced-frames scp:{D}/feats.scp scp:{D}/vad.scp ark:/dev/null"
VALIDATE, FIX = f"utils/validate_data_dir.sh {D}", f"utils/fix_data_dir.sh {D}"
VALIDATE_DICT = f"utils/validate_dict_dir.pl {DICT}"
MAKE_G = f"arpa2fst --disambig-symbol=#0 --read-symbol-table={LANG}/words.txt lm.arpa {LANG}/G.fst"
MKGRAPH = f"utils/mkgraph.sh {LANG} exp graph"
MAKE_VAD = f"compute-vad scp:{D}/feats.scp ark,scp:vad.ark,{D}/vad.scp"
FEATS = f"'ark:add-deltas scp:{D}/feats.scp ark:- |'"
ACCUMULATE = "job gmm-acc-stats-ali exp/final.mdl {} ark:ali acc"
SCORE = "job ivector-plda-scoring plda ark:vectors ark:vectors trials scores"
WER = f"compute-wer --text --mode=present ark:{D}/text"
NO_FEATURES = f"rm {D}/feats.scp {D}/cmvn.scp {D}/utt2num_frames"
GRAPHS = (
    f"awk 'NR == FNR {{ id[$1] = $2; next }} {{ for (i = 2; i <= NF; i++) $i = id[$i]; print }}' {LANG}/words.txt "
    f"{D}/text > words; compile-train-graphs exp/tree exp/final.mdl {LANG}/L.fst ark:words ark:graphs"
)
ALIGN_EQUALLY = f"{GRAPHS}; job align-equal-compiled ark:graphs {FEATS} ark:ali"
ALIGN = f"{GRAPHS}; job gmm-align-compiled exp/final.mdl ark:graphs {FEATS} ark:ali"
DECODE = f"gmm-latgen-faster --determinize-lattice=false exp/final.mdl HCLG.fst {FEATS} ark:lat"
PREPARE = f"""
compute-mfcc-feats scp:{D}/wav.scp ark,scp:feats.ark,{D}/feats.scp &&
compute-cmvn-stats --spk2utt=ark:{D}/spk2utt scp:{D}/feats.scp ark,scp:cmvn.ark,{D}/cmvn.scp &&
feat-to-len scp:{D}/feats.scp ark,t:- | sed 's/ $//' > {D}/utt2num_frames && {MAKE_G} && mkdir exp &&
gmm-init-mono --train-feats={FEATS} {LANG}/topo 39 exp/final.mdl exp/tree && {ALIGN_EQUALLY} &&
fstcopy ark:graphs "scp,p:echo a-1 HCLG.fst |" && ivector-compute-plda ark:{D}/spk2utt ark:vectors plda
"""


class Fault(NamedTuple):
    signature: str
    fault: str
    step: str
    """Empty if the program that fails is not at hand in tests. The signature's sample then stands for its log."""
    rule: str = ""
    doctor: str = CHECK
    """The arguments with which kaldi-doctor reports that rule."""


def edit(table, script):
    return f"sed -i '{script}' {D}/{table}"


def entry(value):
    return edit("wav.scp", f"1c a-1 {value}")


def recode(options):
    return f"sox a-2.wav {options} other && mv other a-1.wav"


def segments(first, third="0 1"):
    lines = rf"a-1 {first}\na-2 a-2 0 1\nb-1 b-1 {third}\nb-2 b-2 0 1\n"
    return f"{NO_FEATURES}; printf '{lines}' > {D}/segments"


def matrix(values):
    """Give a-1 these features."""
    return f"printf 'a-1 [ {values} ]\\n' | copy-feats ark:- ark:one.ark; {edit('feats.scp', '1c a-1 one.ark:4')}"


def config(line):
    return f"echo {line} > conf/mfcc.conf"


ONE_SPEAKER = f"{edit('utt2spk', 's/ .*/ a/')}; echo a {' '.join(UTTS)} > {D}/spk2utt"
CROSSED = f"{edit('utt2spk', 's/ a$/ z/')}; printf 'b b-1 b-2\\nz a-1 a-2\\n' > {D}/spk2utt"
LONG_TEXT = edit("text", f"s/$/{' fish' * 40}/")
EMPTY_WAV = "sox -n -r 16000 -b 16 a-1.wav trim 0 0"
STEREO, NARROW = recode("-t wav -c 2"), matrix(r"\n 1 2 \n 3 4")
NAN = matrix(r"\n nan" + " 1" * 12 + r"\n" + " 2" * 13)
SILENT_VAD = MAKE_VAD.replace("vad scp", "vad --vad-energy-threshold=99 scp")
RENUMBERED = f"awk '$2 > 0 {{ $2 += 20 }} 1' {LANG}/words.txt > words; mv words {LANG}/words.txt"
TO_WENET = f"{CHECK} --toolkit wenet"

TABLES = [
    Fault("speaker-order", CROSSED, VALIDATE, "speaker-order"),
    Fault("unsorted", edit("utt2spk", "1h;1d;$G"), VALIDATE, "unsorted"),
    Fault("unsorted", edit("text", "1p"), VALIDATE, "duplicate-line"),
    Fault("unsorted", edit("text", "1a a-1 moon"), VALIDATE, "conflicting-lines"),
    Fault("unsorted", edit("utt2spk", "1s/^/\ufeff/"), VALIDATE, "byte-order-mark"),
    Fault("duplicate-id", f"{segments('a-1 0 1')}; {edit('wav.scp', '1p')}", CUT, "duplicate-line"),
    Fault("duplicate-id", f"{segments('a-1 0 1')}; {edit('wav.scp', '1a a-1 b-1.wav')}", CUT, "conflicting-lines"),
    Fault("stale-table", edit("utt2num_frames", "2d"), VALIDATE, "ids-missing"),
    Fault("stale-table", edit("cmvn.scp", "$a c cmvn.ark:2"), VALIDATE, "ids-unused"),
    Fault("stale-table", f"echo old 1 > {D}/reco2dur", VALIDATE, "ids-differ"),
    Fault("features-incomplete", edit("feats.scp", "2d"), VALIDATE, "ids-missing"),
    Fault("features-incomplete", edit("feats.scp", "$a c-1 feats.ark:4"), VALIDATE, "ids-unused"),
    Fault("no-common-ids", edit("text", "s/^/x/"), FIX, "ids-differ"),
    Fault("no-common-ids", f": > {D}/text", FIX, "table-empty"),
    Fault("ids-differ", edit("text", "2d"), VALIDATE, "ids-missing"),
    Fault("ids-differ", edit("wav.scp", "$a c-1 a-1.wav"), VALIDATE, "ids-unused"),
    Fault("ids-differ", edit("text", "s/ /.wav /"), VALIDATE, "ids-differ"),
    Fault("speaker-tables-differ", edit("spk2utt", "s/ a-2//"), VALIDATE, "spk2utt-mismatch"),
    Fault("speaker-tables-differ", edit("utt2spk", r"s/$/\r/"), VALIDATE, "crlf"),
    Fault("malformed-table", edit("utt2spk", "1s/$/ smith/"), VALIDATE, "field-count"),
    Fault("malformed-table", rf"printf 'a male\nb f\n' > {D}/spk2gender", VALIDATE, "bad-value"),
    Fault("malformed-table", edit("utt2spk", "1G"), VALIDATE, "blank-line"),
    Fault("bad-scp-line", entry(""), MFCC, "id-without-value"),
    Fault("bad-scp-line", edit("wav.scp", "1G"), MFCC, "blank-line"),
    Fault("table-missing", f"rm {D}/spk2utt", VALIDATE, "table-missing"),
    Fault("table-missing", f": > {D}/spk2utt", VALIDATE, "table-empty"),
    Fault("table-missing", f"rm {D}/feats.scp", VALIDATE),
    Fault("more-jobs-than-speakers", "", f"utils/split_data.sh {D} 3"),
    Fault("more-jobs-than-utterances", "", f"utils/split_scp.pl {D}/wav.scp 1 2 3 4 5"),
    Fault("subset-too-large", "", f"utils/subset_data_dir.sh {D} 9 data/some"),
    Fault("subset-of-nothing", "", f"utils/subset_scp.pl 0 {D}/utt2spk"),
    Fault("speaker-missing", edit("utt2spk", "1d"), APPLY_CMVN, "ids-missing"),
    Fault("speaker-missing", edit("feats.scp", "$a c-1 feats.ark:4"), APPLY_CMVN, "ids-unused"),
    Fault("speaker-missing", f"mkdir -p {D}/split1/1; cp {D}/{{*.scp,spk2utt}} {D}/split1/1; sed 1d {D}/utt2spk > "
          f"{D}/split1/1/utt2spk", APPLY_CMVN.replace(D, f"{D}/split1/1"), "split-stale"),
    Fault("tables-of-other-sets", "mkdir data/dev; echo z z > data/dev/utt2spk",
          APPLY_CMVN.replace(f"{D}/utt2spk", "data/dev/utt2spk")),
    Fault("key-not-in-table", "", f"echo z | utils/apply_map.pl {D}/utt2spk"),
    Fault("most-utterances-dropped", edit("text", "1,2d"), FIX, "ids-missing"),
    Fault("most-utterances-dropped", edit("text", "1,2s/ /.wav /"), FIX, "ids-differ"),
    Fault("single-speaker", f"{ONE_SPEAKER}; rm {D}/cmvn.scp", VALIDATE, "single-speaker"),
    Fault("windows-line-endings", edit("text", r"s/$/\r/"), f"utils/validate_text.pl {D}/text", "crlf"),
    Fault("script-line-endings", r"printf 'x=1\r\n\r\n' > cmd.sh", "bash cmd.sh"),
    Fault("odd-space", edit("text", "s/$/\u3000moon/"), f"utils/validate_text.pl {D}/text", "odd-space"),
    Fault("no-final-newline", f"truncate -s -1 {D}/wav.scp", VALIDATE, "no-final-newline"),
    Fault("non-printable", edit("text", r"1s/$/\x07/"), "", "non-printable"),
    Fault("non-printable", edit("text", r"1s/$/\xe9/"), "", "not-utf8"),
    Fault("reserved-word", edit("text", "1s/$/ <s>/"), VALIDATE, "reserved-word"),
    Fault("tilde-in-path", edit("wav.scp", "s, , ~/,"), VALIDATE, "entry-tilde"),
]  # fmt: skip

AUDIO = [
    Fault("audio-missing", "rm a-1.wav", MFCC, "file-missing"),
    Fault("audio-missing", edit("wav.scp", "s, , /gone/,"), MFCC, "files-elsewhere"),
    Fault("audio-missing", entry("sox gone.wav -t wav - |"), MFCC, "file-missing"),
    Fault("audio-missing", entry("flac -c -d -s gone.flac |"), MFCC, "file-missing"),
    Fault("audio-missing", f"rm a-1.wav; {segments('a-1 0 1')}", CUT, "file-missing"),
    Fault("audio-missing", "rm a-1.wav", f"job wav-to-duration scp:{D}/wav.scp ark:/dev/null", "file-missing"),
    Fault("audio-path-wrong", entry("a-1"), MFCC, "file-missing"),
    Fault("audio-path-wrong", edit("wav.scp", "s/.wav//"), MFCC, "files-elsewhere"),
    Fault("not-wav", recode("-t flac"), MFCC, "audio-format"),
    Fault("not-wav", recode("-t sph"), MFCC, "audio-format"),
    Fault("not-wav", recode("-t raw"), MFCC, "audio-damaged"),
    Fault("audio-not-downloaded", "echo version 1 of a pointer > a-1.wav", MFCC, "audio-damaged"),
    Fault("audio-not-pcm", recode("-t wav -e float"), MFCC, "audio-format"),
    Fault("audio-not-pcm", recode("-t wav -e u-law"), MFCC, "audio-format"),
    Fault("audio-bit-depth", recode("-t wav -b 24"), MFCC, "audio-format"),
    Fault("audio-bit-depth", recode("-t wav -b 8"), MFCC, "audio-format"),
    Fault("audio-header-damaged", "printf xx | dd of=a-1.wav bs=1 seek=28 conv=notrunc", MFCC, "audio-format"),
    Fault("audio-header-damaged", "truncate -s 30 a-1.wav", MFCC, "audio-damaged"),
    Fault("audio-truncated", "truncate -s 9000 a-1.wav", MFCC, "audio-cut-short"),
    Fault("audio-empty", EMPTY_WAV, MFCC, "audio-empty"),
    Fault("audio-shorter-than-window", EMPTY_WAV, "", "audio-empty"),
    Fault("audio-shorter-than-window", f"{NO_FEATURES}; sox a-2.wav a-1.wav trim 0 0.01", "", "audio-too-short"),
    Fault("audio-undecodable", f"echo text > a-1.wav; {entry('sox a-1.wav -t wav - |')}", MFCC, "pipe-fails"),
    Fault("audio-undecodable", "echo text > a-1.wav", "", "audio-damaged"),
    Fault("audio-undecodable", f": > a-1.wav; {entry('sox a-1.wav -t wav - |')}", MFCC, "audio-empty"),
    Fault("audio-unreadable", ": > a-1.wav", MFCC, "audio-empty"),
    Fault("audio-unreadable", "truncate -s 10 a-1.wav", MFCC, "audio-damaged"),
    Fault("audio-unreadable", entry("false |"), MFCC, "pipe-fails", FULL),
    Fault("pipe-sign-missing", entry("sox a-1.wav -t wav -"), MFCC, "pipe-lacks-bar"),
    Fault("pipe-sign-missing", entry("a-1.wav | x"), MFCC, "entry-malformed"),
    Fault("pipe-without-command", entry("a-1.wav |"), MFCC, "program-missing"),
    Fault("pipe-arguments", entry("sox a-1.wav -t wav --rte 8000 - |"), MFCC, "pipe-fails", FULL),
    Fault("decoder-lacks-format", f"echo text > a.xyz; {entry('sox a.xyz -t wav - |')}", MFCC, "program-missing", FULL),
    Fault("program-missing", entry("no-such-decoder -f wav a-1.wav |"), MFCC),
    Fault("program-missing", f"sox a-1.wav a.sph; {entry('tools/sph2pipe -f wav a.sph |')}", MFCC, "program-missing"),
    Fault("duration-not-in-header", entry("sox a-1.wav -t wav - speed 0.9 |"),
          f"job wav-to-duration scp:{D}/wav.scp ark:/dev/null"),
    Fault("sample-rate", recode("-t wav -r 8000"), MFCC, "audio-rate"),
    Fault("sample-rate", config("--sample-frequency=8000"), MFCC, "config-rate", WITH_CONFIG),
    Fault("stereo-audio", STEREO, MFCC, "audio-channels"),
    Fault("stereo-segments", f"{STEREO}; {segments('a-1 0 1')}", CUT, "audio-channels"),
    Fault("channel-missing", config("--channel=1"), MFCC, "audio-channels", WITH_CONFIG),
    Fault("feature-config", config("--high-freq=9000"), MFCC, "config-refused", WITH_CONFIG),
    Fault("feature-config", config("--num-ceps=40"), MFCC, "config-refused", WITH_CONFIG),
    Fault("bad-option", config("--sample-rate=8000"), MFCC),
    Fault("segment-past-end", segments("a-1 0 9"), CUT, "segment-past-end"),
    Fault("segment-past-end", segments("a-1 500 900", "100 800"), CUT, "segment-unit"),
    Fault("segment-bad-times", segments("a-1 0 end"), CUT, "segment-bad-time"),
    Fault("segment-bad-times", segments("a-1 0,2 0,9"), CUT, "segment-decimal-comma"),
    Fault("segment-bad-times", segments("a-1 0.9 0.2"), CUT, "segment-backwards"),
    Fault("segment-bad-times", segments("a-1 -0.2 0.9"), CUT, "segment-negative-start"),
    Fault("segment-bad-times", segments("a-1 0.9"), CUT, "field-count"),
    Fault("segment-too-short", segments("a-1 0.2 0.25"), CUT, "segment-too-short"),
    Fault("recording-missing", f"{segments('a-1 0 1')}; {edit('wav.scp', '1d')}", CUT, "ids-missing"),
]  # fmt: skip

FEATURES = [
    Fault("archive-missing", edit("feats.scp", "1s/feats/gone/"), COPY, "file-missing"),
    Fault("archive-missing", edit("feats.scp", "s, , /gone/,"), COPY, "files-elsewhere"),
    Fault("archive-damaged", "truncate -s 999 feats.ark", COPY, "archive-cut-short"),
    Fault("archive-damaged", edit("feats.scp", "1s/:.*/:9/"), COPY, "offset-wrong"),
    Fault("archive-unwritable", "", COPY.replace("null", "full")),
    Fault("bad-range", edit("feats.scp", "1s/$/[0:900]/"), COPY, "range-outside"),
    Fault("bad-range", edit("feats.scp", "1s/$/[9:1]/"), COPY, "range-malformed"),
    Fault("offset-missing", edit("feats.scp", "s/:.*//"), COPY, "matrix-format"),
    Fault("offset-missing", "", "job copy-feats feats.ark ark:x"),
    Fault("archive-of-other-kind", "", COPY.replace("copy-feats", "copy-vector")),
    Fault("archive-of-other-kind", "", COPY.replace("feats.scp", "wav.scp")),
    Fault("scp-read-as-archive", "", COPY.replace("scp:", "ark:")),
    Fault("scp-read-as-archive", "", MFCC.replace("scp,p:", "ark:")),
    Fault("bad-specifier", "", MFCC.replace("scp,p:", "")),
    Fault("features-empty", matrix(""), f"job {MAKE_VAD}", "matrix-empty"),
    Fault("features-empty", NARROW, "", "feature-dims"),
    Fault("cmvn-crashed", matrix(""), "", "matrix-empty"),
    Fault("cmvn-crashed", NARROW, "", "feature-dims"),
    Fault("features-not-finite", NAN, f"job gmm-init-mono --train-feats=scp:{D}/feats.scp {LANG}/topo 13 m t",
          "matrix-not-finite", FULL),
    Fault("features-missing", edit("feats.scp", "1d"), CMVN, "ids-missing"),
    Fault("file-missing", f"rm {D}/cmvn.scp", APPLY_CMVN, "cmvn-missing"),
    Fault("cmvn-missing", edit("cmvn.scp", "1d"), APPLY_CMVN, "ids-missing"),
    Fault("cmvn-mismatch", f"copy-feats {FEATS} ark,scp:new.ark,new; mv new {D}/feats.scp", APPLY_CMVN, "cmvn-shape"),
    Fault("cmvn-mismatch", NARROW, APPLY_CMVN, "feature-dims"),
    Fault("cmvn-mismatch", matrix(""), APPLY_CMVN, "matrix-empty"),
    Fault("feature-dimensions-mixed", NARROW, f"job gmm-global-init-from-feats --num-gauss=2 scp:{D}/feats.scp x",
          "feature-dims"),
    Fault("feature-dimension", "", ACCUMULATE.format(f"scp:{D}/feats.scp")),
    Fault("transform-dimension", "echo '[ 1 1 1 ]' > m", f"job transform-feats m scp:{D}/feats.scp ark:x"),
    Fault("feature-lengths-differ", "", f"job paste-feats {FEATS} 'ark:subsample-feats --n=2 ark:feats.ark ark:- |' "
          "ark:x"),
    Fault("feature-lengths-differ", f"subsample-feats --n=2 ark:feats.ark ark:- | compute-vad ark:- "
          f"ark,scp:vad.ark,{D}/vad.scp", SELECT, "vad-length"),
    Fault("no-voiced-frames", SILENT_VAD, SELECT, "vad-no-speech", FULL),
    Fault("vad-missing", f"{MAKE_VAD}; {edit('vad.scp', '1d')}", SELECT, "ids-missing"),
]  # fmt: skip

MODELS = [
    Fault("alignment-length", "", ACCUMULATE.format(FEATS.replace("|", "| subsample-feats --n=2 ark:- ark:- |"))),
    Fault("alignment-missing", "echo z 1 > ali", ACCUMULATE.format(FEATS)),
    Fault("transcript-too-long", LONG_TEXT, ALIGN_EQUALLY, "too-many-words"),
    Fault("transcript-empty", edit("text", "s/ .*//"), ALIGN_EQUALLY, "transcript-empty"),
    Fault("alignment-failed", LONG_TEXT, ALIGN, "too-many-words"),
    Fault("graph-empty", f"echo new 99 >> {LANG}/words.txt; {edit('text', 's/$/ new/')}", ALIGN,
          "word-without-pronunciation", f"check {LANG}"),
    Fault("graph-empty", RENUMBERED, "", "lang-fst-other-symbols", f"check {LANG}"),
    Fault("word-without-pronunciation", RENUMBERED, "", "lang-fst-other-symbols", f"check {LANG}"),
    Fault("word-without-pronunciation", f"echo new 99 >> {LANG}/words.txt", "", "word-without-pronunciation",
          f"check {LANG}"),
    Fault("no-statistics", edit("text", r"s/ .*/\U&/"), "", "oov-words", WITH_LANG),
    Fault("word-undefined", edit("text", "1s/$/ sun/"), f"utils/sym2int.pl -f 2- {LANG}/words.txt {D}/text",
          "oov-words", WITH_LANG),
    Fault("word-undefined", "", f"utils/prepare_lang.sh {DICT} '<UNK>' data/tmp data/lang_new"),
    Fault("oov-word-undefined", "", f"echo sun | utils/sym2int.pl --map-oov '<UNK>' {LANG}/words.txt"),
    Fault("words-replaced", edit("text", "1s/$/ sun/"),
          f"utils/sym2int.pl --map-oov 1 -f 2- {LANG}/words.txt {D}/text", "oov-words", WITH_LANG),
    Fault("phone-unlisted", f"echo oh ow >> {DICT}/lexicon.txt", VALIDATE_DICT, "dict-phone-unknown", f"check {DICT}"),
    Fault("lexicons-differ", f"sed '1d; s/ / 1.0 /' {DICT}/lexicon.txt > {DICT}/lexiconp.txt", VALIDATE_DICT,
          "dict-lexicons-differ", f"check {DICT}"),
    Fault("lexicon-empty", f": > {DICT}/lexicon.txt", f"utils/prepare_lang.sh {DICT} '<unk>' data/tmp data/lang_new",
          "dict-file-missing", f"check {DICT}"),
    Fault("dictionary-invalid", f"echo n >> {DICT}/nonsilence_phones.txt", VALIDATE_DICT),
    Fault("windows-line-endings", rf"sed -i 's/$/\r/' {DICT}/lexicon.txt", VALIDATE_DICT, "crlf", f"check {DICT}"),
    Fault("lang-invalid", f"echo x 1 >> {LANG}/words.txt", f"utils/validate_lang.pl {LANG}"),
    Fault("phones-differ", "echo x 1 > phones.txt",
          f"utils/lang/check_phones_compatible.sh phones.txt {LANG}/phones.txt"),
    Fault("lm-words-skipped", "sed -i s/fish/FISH/ lm.arpa", MAKE_G),
    Fault("arpa-invalid", "sed -i '/<s>/d' lm.arpa", MAKE_G),
    Fault("symbol-undefined", "", f"echo 0 1 sun 0 | fstcompile --isymbols={LANG}/words.txt"),
    Fault("fst-text-malformed", "", "echo 0 1 1 | fstcompile"),
    Fault("not-determinizable", r"printf '0 0 1 1\n0 0 1 2\n0\n' | fstcompile > g", "fstdeterminizestar g x"),
    Fault("decoding-graph-empty", f"fstcompile /dev/null {LANG}/G.fst", MKGRAPH, "lang-fst-unusable", f"check {LANG}"),
    Fault("fst-of-other-type", f"fstconvert --fst_type=const {LANG}/G.fst g; mv g {LANG}/G.fst", MKGRAPH,
          "lang-fst-unusable", f"check {LANG}"),
    Fault("fst-unreadable", f"cp lm.arpa {LANG}/G.fst", MKGRAPH, "lang-fst-unusable", f"check {LANG}"),
    Fault("fst-not-sorted", rf"printf '0 0 3 3\n0 0 2 2\n0\n' | fstcompile > {LANG}/G.fst",
          f"utils/validate_lang.pl {LANG}", "lang-fst-unsorted", f"check {LANG}"),
    Fault("openfst-option", "", f"fstproject --project_output=true {LANG}/G.fst x"),
    Fault("phone-not-in-model", f"echo z >> {DICT}/nonsilence_phones.txt; echo fish z >> {DICT}/lexicon.txt",
          f"rm -r {LANG}; utils/prepare_lang.sh {DICT} '<unk>' data/tmp {LANG}; {MAKE_G}; {MKGRAPH}"),
    Fault("word-id-unknown", "", f"echo 99 | utils/int2sym.pl {LANG}/words.txt"),
    Fault("model-of-other-kind", "", "job nnet3-info exp/final.mdl"),
    Fault("decoding-failed", "echo 0 0 1 0 | fstcompile > HCLG.fst", f"job {DECODE}"),
    Fault("lattices-emptied", f"{DECODE}; echo 0 0 9 9 | fstcompile > g", "job lattice-lmrescore ark:lat g ark:x"),
    Fault("scored-in-part", "", f"{WER} 'ark:head -1 {D}/text |'"),
    Fault("nothing-scored", "", f"{WER} 'ark:echo z fish |'"),
    Fault("nothing-recognised", "", f"{WER} 'ark:cut -c 1-3 {D}/text |'"),
    Fault("trials-skipped", r"printf 'a-1 a-2\na-1 z\n' > trials", SCORE),
    Fault("trials-malformed", "echo a-1 a-2 target > trials", SCORE),
    Fault("scores-malformed", f"echo a-1 a-2 1 > {D}/trials", f"awk '{{ print 0.3, $3 }}' {D}/trials | compute-eer -",
          "scoring-bad-line"),
    Fault("trials-of-one-kind", "", "echo 0.3 target | compute-eer -"),
    Fault("embeddings-empty", ": > vectors; echo a-1 a-2 > trials", SCORE),
    Fault("embeddings-missing", "sed -i 1d vectors", f"job ivector-mean ark:{D}/spk2utt ark:vectors ark:x"),
    Fault("embedding-dimension", "echo '[ 1 2 3 4 ]' > m", "job transform-vec m ark:vectors ark:x"),
    Fault("too-few-embeddings", "echo a a-1 a-2 > s", "job ivector-compute-plda ark:s ark:vectors x"),
    Fault("speakers-with-one-utterance", "cut -c 1-3 vectors | sed 's/.*/& &/' > s",
          "job ivector-compute-plda ark:s ark:vectors x"),
    Fault("killed", "echo 'kill -9 $$' > dies", "job sh dies"),
    Fault("recipe-incomplete", "rm conf/mfcc.conf", MFCC),
    Fault("option-required", "", "bash -uc 'echo $train_cmd'"),
]  # fmt: skip

OTHER_TOOLKITS = [
    Fault("espnet-keys-differ", edit("text", "2d"), "", "ids-missing", f"{CHECK} --toolkit espnet"),
    Fault("espnet-keys-differ", edit("text", "1h;1d;$G"), "", "unsorted", f"{CHECK} --toolkit espnet"),
    Fault("espnet-example-unreadable", edit("text", "2d"), "", "ids-missing", f"{CHECK} --toolkit espnet"),
    Fault("channels-mixed", STEREO, "", "audio-channels", f"{CHECK} --toolkit espnet"),
    Fault("lhotse-import-id-missing", edit("text", "2d"), "", "ids-missing", f"{CHECK} --toolkit lhotse"),
    Fault("pipe-in-sound-table", entry("sox a-1.wav -t wav - |"), "", "entry-unsupported", TO_WENET),
    Fault("wenet-line-malformed", entry("sox a-1.wav -t wav - |"), "", "entry-unsupported", TO_WENET),
    Fault("wenet-line-malformed", edit("wav.scp", "1G"), "", "blank-line", TO_WENET),
    Fault("wenet-line-malformed", segments("a-1 0.9"), "", "field-count", TO_WENET),
    Fault("wenet-id-missing", edit("wav.scp", "2d"), "", "ids-unused", TO_WENET),
    Fault("wenet-id-missing", edit("text", "s/ /.wav /"), "", "ids-differ", TO_WENET),
    Fault("training-diverged", NAN, "", "matrix-not-finite", FULL),
    Fault("supervision-empty", LONG_TEXT, "", "too-many-words"),
]

FAULTS = TABLES + AUDIO + FEATURES + MODELS + OTHER_TOOLKITS
