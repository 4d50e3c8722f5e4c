"""Break the data in one way, run Kaldi's own script or program, and explain what it printed."""

import shutil
import subprocess

import pytest
from logs_support import ARPA, DICTIONARY, explain_text, joined, wrapped
from support import codes, kaldi_recipe, need, speaker_tables, write_tables, write_wav

from kaldi_doctor.logs.explain import explain

UTTS = ["a-1", "a-2", "b-1", "b-2"]
VECTORS = ["a-1 [ 1 2 ]", "a-2 [ 2 2.5 ]", "b-1 [ 5 1 ]", "b-2 [ 6 0.2 ]"]
MAKE_G = "arpa2fst --disambig-symbol=#0 --read-symbol-table=data/lang/words.txt lm.arpa data/lang/G.fst"
PREPARE = f"""
steps/make_mfcc.sh --nj 1 data/train && steps/compute_cmvn_stats.sh data/train &&
utils/prepare_lang.sh data/dict yes data/tmp data/lang &&
steps/train_mono.sh --nj 1 --num-iters 2 --totgauss 60 data/train data/lang exp/mono &&
{MAKE_G} && utils/mkgraph.sh data/lang exp/mono exp/mono/graph &&
ivector-compute-plda ark:data/train/spk2utt ark:vectors plda
"""
JOB = "utils/run.pl job.log"
MFCC = f"{JOB} compute-mfcc-feats scp,p:data/train/wav.scp ark:/dev/null"
CUT = f"{JOB} extract-segments scp,p:data/train/wav.scp segments ark:/dev/null"
COPY = f"{JOB} copy-feats scp:data/train/feats.scp ark:/dev/null"
VALIDATE = "utils/validate_data_dir.sh data/train"
FEATS = "'ark:add-deltas scp:data/train/feats.scp ark:- |'"
ALI = "'ark:gunzip -c exp/mono/ali.1.gz |'"
ARK = "data/train/data/raw_mfcc_train.1.ark"
MKGRAPH = "rm -rf data/lang/tmp; utils/mkgraph.sh data/lang exp/mono graph"
NEW_LANG = "rm -r data/dict/lexiconp.txt data/lang; utils/prepare_lang.sh data/dict yes data/tmp data/lang"
CHECK_DICT = "utils/validate_dict_dir.pl data/dict"
DECODE = "gmm-latgen-faster exp/mono/final.mdl exp/mono/graph/HCLG.fst"
SCORE = f"{JOB} ivector-plda-scoring plda ark:vectors ark:vectors trials scores"
WER = "compute-wer --text --mode=present ark:data/train/text"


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
    ("phone-unlisted", f"rm data/dict/lexiconp.txt; echo oh O >> data/dict/lexicon.txt; {CHECK_DICT}"),
    ("phones-differ", "echo x 1 > phones.txt; utils/lang/check_phones_compatible.sh phones.txt data/lang/phones.txt"),
    ("killed", f"echo 'kill -9 $$' > dies; {JOB} sh dies"),
    ("lexicons-differ", f"echo oh N >> data/dict/lexicon.txt; {CHECK_DICT}"),
    ("dictionary-invalid", f"echo N >> data/dict/nonsilence_phones.txt; {CHECK_DICT}"),
    ("lang-invalid", "echo x 1 >> data/lang/words.txt; utils/validate_lang.pl data/lang"),
    ("script-line-endings", "printf 'x=1\\r\\n\\r\\n' > cmd.sh; bash cmd.sh"),
    ("pipe-arguments", entry("sox a-1.wav -t wav --rte 8000 - |")),
    ("audio-not-downloaded", f"echo version https://git-lfs.example/spec/v1 > a-1.wav; {MFCC}"),
    ("offset-missing", f"sed -i 's/:[0-9]*$//' data/train/feats.scp; {COPY}"),
    ("offset-missing", f"{JOB} copy-feats {ARK} ark:x"),
    ("archive-of-other-kind", COPY.replace("copy-feats", "copy-vector")),
    ("archive-of-other-kind", COPY.replace("feats.scp", "wav.scp")),
    ("scp-read-as-archive", COPY.replace("scp:", "ark:")),
    ("scp-read-as-archive", MFCC.replace("scp,p:", "ark:")),
    ("bad-specifier", MFCC.replace("scp,p:", "")),
    ("tables-of-other-sets", f"mkdir data/dev; echo z z > data/dev/utt2spk; cp data/train/cmvn.scp data/dev; {JOB} "
     "apply-cmvn --utt2spk=ark:data/dev/utt2spk scp:data/dev/cmvn.scp scp:data/train/feats.scp ark:x"),
    ("key-not-in-table", "echo z | utils/apply_map.pl data/train/utt2spk"),
    ("transform-dimension", f"echo '[ 1 1 1 ]' > m; {JOB} transform-feats m scp:data/train/feats.scp ark:x"),
    ("lm-words-skipped", f"sed -i s/yes/YES/ lm.arpa; {MAKE_G}"),
    ("arpa-invalid", f"sed -i '/<s>/d' lm.arpa; {MAKE_G}"),
    ("symbol-undefined", "echo 0 1 maybe 0 | fstcompile --isymbols=data/lang/words.txt"),
    ("not-determinizable", "printf '0 0 1 1\\n0 0 1 2\\n0\\n' | fstcompile | fstdeterminizestar > x"),
    ("decoding-graph-empty", f"fstcompile /dev/null data/lang/G.fst; {MKGRAPH}"),
    ("fst-of-other-type", f"fstconvert --fst_type=const data/lang/G.fst g; mv g data/lang/G.fst; {MKGRAPH}"),
    ("fst-unreadable", f"cp lm.arpa data/lang/G.fst; {MKGRAPH}"),
    ("fst-not-sorted", "printf '0 1 2 2\\n0 1 1 1\\n1\\n' | fstcompile > u; fstcompose u u x"),
    ("openfst-option", "fstproject --project_output=true data/lang/G.fst x"),
    ("phone-not-in-model", "echo Z >> data/dict/nonsilence_phones.txt; echo yes Z >> data/dict/lexicon.txt; "
     f"{NEW_LANG}; {MAKE_G}; {MKGRAPH}"),
    ("word-id-unknown", "echo 99 | utils/int2sym.pl data/lang/words.txt"),
    ("model-of-other-kind", f"{JOB} nnet3-info exp/mono/final.mdl"),
    ("decoding-failed", f"printf '0 0 1 0\\n' | fstcompile > exp/mono/graph/HCLG.fst; {JOB} {DECODE} {FEATS} ark:x"),
    ("lattices-emptied", f"{DECODE} {FEATS} ark:lat; echo 0 0 9 9 | fstcompile > g; "
     f"{JOB} lattice-lmrescore ark:lat g ark:x"),
    ("scored-in-part", f"{WER} 'ark:head -1 data/train/text |'"),
    ("nothing-scored", f"{WER} 'ark:echo z yes |'"),
    ("nothing-recognised", f"{WER} 'ark:cut -c 1-3 data/train/text |'"),
    ("trials-skipped", f"printf 'a-1 a-2\\na-1 z\\n' > trials; {SCORE}"),
    ("trials-malformed", f"echo a-1 a-2 target > trials; {SCORE}"),
    ("scores-malformed", "echo 0.3 1 | compute-eer -"),
    ("trials-of-one-kind", "echo 0.3 target | compute-eer -"),
    ("embeddings-empty", f": > vectors; echo a-1 a-2 > trials; {SCORE}"),
    ("embeddings-missing", f"sed -i 1d vectors; {JOB} ivector-mean ark:data/train/spk2utt ark:vectors ark:x"),
    ("too-few-embeddings", f"echo a a-1 a-2 > s; {JOB} ivector-compute-plda ark:s ark:vectors x"),
    ("speakers-with-one-utterance", f"cut -c 1-3 vectors | sed 's/.*/& &/' > s; {JOB} ivector-compute-plda ark:s "
     "ark:vectors x"),
    ("vad-missing", f"compute-vad scp:data/train/feats.scp ark,t:- | sed 1d > vad; {JOB} select-voiced-frames "
     "scp:data/train/feats.scp ark:vad ark:x"),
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
    write_tables(folder / "data/dict", DICTIONARY)
    write_tables(folder, {"conf/mfcc.conf": "", "lm.arpa": ARPA, "vectors": VECTORS})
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
