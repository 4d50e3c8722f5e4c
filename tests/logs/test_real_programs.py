"""Break the data in one way, run Kaldi's own script or program, and explain what it printed."""

import shutil
import subprocess

import pytest
from logs_support import explain_text, joined, wrapped
from support import codes, kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor.logs.explain import explain

UTTS = ["a-1", "a-2", "b-1", "b-2"]
PREPARE = """
steps/make_mfcc.sh --nj 1 data/train && steps/compute_cmvn_stats.sh data/train &&
utils/prepare_lang.sh data/dict yes data/tmp data/lang &&
steps/train_mono.sh --nj 1 --num-iters 2 --totgauss 60 data/train data/lang exp/mono
"""
JOB = "utils/run.pl job.log"
MFCC = f"{JOB} compute-mfcc-feats scp,p:data/train/wav.scp ark:/dev/null"
CUT = f"{JOB} extract-segments scp,p:data/train/wav.scp segments ark:/dev/null"
COPY = f"{JOB} copy-feats scp:data/train/feats.scp ark:/dev/null"
VALIDATE = "utils/validate_data_dir.sh data/train"
FEATS = "'ark:add-deltas scp:data/train/feats.scp ark:- |'"
ALI = "'ark:gunzip -c exp/mono/ali.1.gz |'"
ARK = "data/train/data/raw_mfcc_train.1.ark"


def recode(options):
    return f"sox a-2.wav {options} other && mv other a-1.wav; {MFCC}"


def entry(value):
    return f"sed -i '1c a-1 {value}' data/train/wav.scp; {MFCC}"


def edit(table, script):
    return f"sed -i '{script}' data/train/{table}; {VALIDATE}"


def align(words, program):
    graphs = "compile-train-graphs exp/mono/tree exp/mono/final.mdl data/lang/L.fst ark:words ark:graphs"
    return f"for u in a-1 a-2; do echo $u {words}; done > words; {graphs}; {JOB} {program} ark:graphs {FEATS} ark:ali"


FAULTS = [
    ("audio-missing", f"rm a-1.wav; {MFCC}"),
    ("audio-missing", entry("sox gone.wav -t wav - |")),
    ("audio-missing", entry("flac -c -d -s gone.flac |")),
    ("audio-missing", f"rm a-1.wav; echo a-1 a-1 0 1 > segments; {CUT}"),
    ("audio-missing", f"rm a-1.wav; {JOB} wav-to-duration scp:data/train/wav.scp ark:/dev/null"),
    ("audio-path-wrong", entry("a-1")),
    ("pipe-sign-missing", entry("sox a-1.wav -t wav -")),
    ("pipe-without-command", entry("a-1.wav |")),
    ("program-missing", entry("no-such-decoder -f wav a-1.wav |")),
    ("program-missing", entry("tools/sph2pipe -f wav a-1.wav |")),
    ("not-wav", recode("-t flac")),
    ("not-wav", recode("-t sph")),
    ("not-wav", recode("-t raw")),
    ("audio-not-pcm", recode("-t wav -e float")),
    ("audio-not-pcm", recode("-t wav -e u-law")),
    ("audio-bit-depth", recode("-t wav -b 24")),
    ("audio-bit-depth", recode("-t wav -b 8")),
    ("sample-rate", recode("-t wav -r 8000")),
    ("stereo-audio", recode("-t wav -c 2")),
    ("audio-truncated", f"truncate -s 9000 a-1.wav; {MFCC}"),
    ("audio-empty", f"sox -n -r 16000 -b 16 a-1.wav trim 0 0; {MFCC}"),
    ("audio-unreadable", f": > a-1.wav; {MFCC}"),
    ("audio-header-damaged", f"printf xx | dd of=a-1.wav bs=1 seek=28 conv=notrunc status=none; {MFCC}"),
    ("audio-undecodable", "echo text > a-1.wav; " + entry("sox a-1.wav -t wav - |")),
    ("duration-not-in-header", f"{JOB} wav-to-duration 'scp:echo \"a-1 sox a-1.wav -t wav - speed 0.9 |\" |' ark:d"),
    ("bad-scp-line", entry("")),
    ("feature-config", MFCC.replace("feats", "feats --high-freq=9000")),
    ("bad-option", MFCC.replace("feats", "feats --sample-rate=8000")),
    ("stereo-segments", f"sox a-2.wav -c 2 a-1.wav; echo u a-1 0 1 > segments; {CUT}"),
    ("segment-past-end", f"printf 'u a-1 0 1\\nv a-2 0 9\\n' > segments; {CUT}"),
    ("segment-past-end", f"echo u a-1 500 900 > segments; {CUT}"),
    ("segment-bad-times", f"echo u a-1 0,2 0,9 > segments; {CUT}"),
    ("segment-bad-times", f"echo u a-1 0.9 0.2 > segments; {CUT}"),
    ("segment-too-short", f"echo u a-1 0.2 0.25 > segments; {CUT}"),
    ("recording-missing", f"echo u gone 0 1 > segments; {CUT}"),
    ("unsorted", edit("utt2spk", "1h;1d;$G")),
    ("unsorted", edit("text", "1p")),
    ("ids-differ", edit("text", "2d")),
    ("ids-differ", edit("wav.scp", "2d")),
    ("features-incomplete", edit("feats.scp", "2d")),
    ("stale-table", edit("utt2num_frames", "2d")),
    ("stale-table", edit("cmvn.scp", "2d")),
    ("speaker-tables-differ", edit("spk2utt", "s/ a-2//")),
    ("malformed-table", edit("utt2spk", "1s/$/ smith/")),
    ("malformed-table", f"printf 'a male\\nb f\\n' > data/train/spk2gender; {VALIDATE}"),
    ("reserved-word", edit("text", "1s/$/ <s>/")),
    ("tilde-in-path", edit("wav.scp", "s, , ~/,")),
    ("windows-line-endings", "sed -i 's/$/\\r/' data/train/text; utils/validate_text.pl data/train/text"),
    ("odd-space", "sed -i 's/$/\u3000no/' data/train/text; utils/validate_text.pl data/train/text"),
    ("no-final-newline", f"truncate -s -1 data/train/wav.scp; {VALIDATE}"),
    ("table-missing", f"rm data/train/spk2utt; {VALIDATE}"),
    ("table-missing", f"rm data/train/feats.scp; {VALIDATE}"),
    ("no-common-ids", "sed -i s/^/x/ data/train/text; utils/fix_data_dir.sh data/train"),
    ("most-utterances-dropped", "sed -i 1,2d data/train/text; utils/fix_data_dir.sh data/train"),
    ("more-jobs-than-speakers", "utils/split_data.sh data/train 3"),
    ("more-jobs-than-utterances", "utils/split_scp.pl data/train/wav.scp 1 2 3 4 5"),
    ("subset-too-large", "utils/subset_data_dir.sh data/train 9 data/some"),
    ("duplicate-id", f"echo a-1 a-1.wav >> data/train/wav.scp; echo u a-1 0 1 > segments; {CUT}"),
    ("archive-missing", f"sed -i 's,/data/raw,/gone/raw,' data/train/feats.scp; {COPY}"),
    ("archive-damaged", f"head -c 999 {ARK} > cut.ark; sed -i 's, .*:, cut.ark:,' data/train/feats.scp; {COPY}"),
    ("archive-damaged", f"sed -i '1s/:.*/:9/' data/train/feats.scp; {COPY}"),
    ("bad-range", f"sed -i '1s/$/[0:900]/' data/train/feats.scp; {COPY}"),
    ("archive-unwritable", COPY.replace("null", "full")),
    ("features-empty", f"echo 'a-1 [ ]' > f; {JOB} compute-vad ark:f ark:vad"),
    ("features-missing", "sed -i 1d data/train/feats.scp; steps/compute_cmvn_stats.sh data/train; "
     "cat data/train/log/cmvn_train.log"),
    ("cmvn-missing", f"{JOB} apply-cmvn scp:data/train/cmvn.scp scp:data/train/feats.scp ark:/dev/null"),
    ("cmvn-mismatch", f"{JOB} apply-cmvn --utt2spk=ark:data/train/utt2spk scp:data/train/cmvn.scp {FEATS} ark:x"),
    ("speaker-missing", f"sed -i 1d data/train/utt2spk; {JOB} apply-cmvn --utt2spk=ark:data/train/utt2spk "
     "scp:data/train/cmvn.scp scp:data/train/feats.scp ark:x"),
    ("feature-lengths-differ", f"{JOB} paste-feats {FEATS} "
     "'ark:subsample-feats --n=2 scp:data/train/feats.scp ark:- |' ark:x"),
    ("feature-dimension", f"{JOB} gmm-acc-stats-ali exp/mono/final.mdl scp:data/train/feats.scp {ALI} acc"),
    ("features-not-finite", f"printf 'a-1 [\\n nan 1\\n 1 2 ]\\n' > f; {JOB} gmm-init-mono --train-feats=ark:f "
     "data/lang/topo 2 m t"),
    ("alignment-length", f"{JOB} gmm-acc-stats-ali exp/mono/final.mdl "
     f"{FEATS.replace('|', '| subsample-feats --n=2 ark:- ark:- |')} {ALI} acc"),
    ("alignment-missing", f"echo z 1 > ali; {JOB} gmm-acc-stats-ali exp/mono/final.mdl {FEATS} ark:ali acc"),
    ("transcript-too-long", align("2 " * 40, "align-equal-compiled")),
    ("alignment-failed", align("2 " * 40, "gmm-align-compiled exp/mono/final.mdl")),
    ("graph-empty", align("99", "gmm-align-compiled exp/mono/final.mdl")),
    ("file-missing", "rm -r data/train/{cmvn.scp,split1}; steps/train_mono.sh --nj 1 data/train data/lang exp/x"),
    ("word-undefined", "echo maybe | utils/sym2int.pl data/lang/words.txt"),
    ("oov-word-undefined", "echo maybe | utils/sym2int.pl --map-oov '<unk>' data/lang/words.txt"),
    ("words-replaced", "echo maybe | utils/sym2int.pl --map-oov yes data/lang/words.txt"),
    ("dictionary-invalid", "rm data/dict/lexiconp.txt; echo oh O >> data/dict/lexicon.txt; "
     "utils/validate_dict_dir.pl data/dict"),
    ("phones-differ", "echo x 1 > phones.txt; utils/lang/check_phones_compatible.sh phones.txt data/lang/phones.txt"),
    ("killed", f"echo 'kill -9 $$' > dies; {JOB} sh dies"),
]  # fmt: skip


def shell(script, folder):
    return subprocess.run(["bash", "-c", f". ./path.sh; exec > run.out 2>&1; {script}"], cwd=folder).returncode


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    need("compute-mfcc-feats", "gmm-init-mono", "fstcompile", "sox", "flac")
    folder = kaldi_recipe(tmp_path_factory.mktemp("recipe"))
    for seed, utt in enumerate(UTTS):
        write_wav(folder / f"{utt}.wav", 16000, seed=seed)
    tables = {"wav.scp": [f"{utt} {utt}.wav" for utt in UTTS], "text": [f"{utt} yes no" for utt in UTTS]}
    write_tables(folder / "data/train", speaker_tables(UTTS) | tables)
    phones = {"silence_phones.txt": ["SIL"], "optional_silence.txt": ["SIL"], "nonsilence_phones.txt": ["N", "Y"]}
    write_tables(folder / "data/dict", phones | {"lexicon.txt": ["no N", "yes Y"]})
    write_tables(folder, {"conf/mfcc.conf": ""})
    assert shell(PREPARE, folder) == 0, (folder / "run.out").read_text()
    return folder


def test_a_healthy_recipe_gets_no_error(healthy):
    result = explain(healthy)
    assert result.ok
    assert result.num_logs > 8


@pytest.mark.parametrize(("name", "script"), FAULTS, ids=[name for name, _ in FAULTS])
def test_names_the_cause(healthy, tmp_path, name, script):
    folder = shutil.copytree(healthy, tmp_path / "recipe", symlinks=True)
    shell(script, folder)
    logs = [path for path in (folder / "run.out", folder / "job.log") if path.exists()]
    result = explain(*logs)
    assert codes(result)[:1] == [f"log-{name}"], logs[-1].read_text(errors="replace")
    assert len(result.having("error")) <= 1
    text = "".join(path.read_text(errors="surrogateescape") for path in logs)
    for pasted in (wrapped(text), joined(text)):
        assert codes(explain_text(folder, pasted))[:1] == [f"log-{name}"]
