"""What the benchmark times. A corpus is given by the arguments of bench_corpus.py."""

from typing import NamedTuple

VALIDATE = "utils/validate_data_dir.sh data"
TABLES = "kaldi-doctor check data --level tables"
FRAMES = "kaldi-doctor frames data"
DURATIONS = "utils/data/get_utt2dur.sh --nj 2 copy"
WHOLE_DURATIONS = "utils/data/get_utt2dur.sh --nj 2 --read-entire-file true copy"
FULL = "kaldi-doctor check data --level full"
FEATURES = "50000 --feats --dim 40"
COPY_FEATURES = "copy-feats scp:data/feats.scp ark:/dev/null"
SETS = "kaldi-doctor check sets/* --level tables"
IMPORT = "kaldi-doctor import manifests/{} subset --level tables"
WORDS = "2000 --words 200000"
LANG = "[ -d lang ] || { cp -r dict used && utils/prepare_lang.sh used '<unk>' work lang; } >prepare.log 2>&1"
CHAIN = "--lat-nj 40 --egs.chunk-width 140,100,160 --trainer.frames-per-iter 1500000"
API = """python3 -c 'import kaldi_doctor as k; k.check("data", settings=k.ReadSettings("tables"))'"""
WITH_FORECAST = "data --level tables --lat-nj 200 --egs.chunk-width 140,100,160"
EGS_FOR = "kaldi-doctor egs data --trainer-script"
ONE_FRAME = "--egs.frames-per-eg 1"
CONTEXT = "--left-context 30 --right-context 30"
BATCHES = "kaldi-doctor batches"
MANIFESTS = "1000000 --manifests"
ICEFALL = "--max-duration 200 --num-buckets 30 --shuffle true"
DYNAMIC = "--batch-type dynamic --num-workers 8 --token-max-length 1000"
WENET = (
    "[ -d wenet ] || { kaldi-doctor import manifests/data.list wenet --level tables --toolkit wenet && "
    "cp manifests/data.list wenet && sed -i 's, /.*/audio/, audio/,' wenet/wav.scp; } >output"
)


class Row(NamedTuple):
    name: str
    corpus: str
    kaldi: str
    ours: str
    status: int = 0
    """The exit code that kaldi-doctor should give."""
    before: str = ""
    """Is run before each timed run, and not timed."""


ROWS = [
    Row("check tables, 1M", "1000000", VALIDATE, TABLES),
    Row("check tables, 30,000", "30000", VALIDATE, TABLES),
    Row("check tables, 2,000", "2000", VALIDATE, TABLES),
    Row("fix, 1M messy", "1000000 --messy", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row("frames, 1M feature headers", "1000000 --feats", "feat-to-len scp:data/feats.scp ark,t:-", FRAMES),
    Row("frames, 20,000 WAV files", "20000 --audio wav", DURATIONS, FRAMES),
    Row("frames, 2,000 flac pipes", "2000 --audio flac-pipes", DURATIONS, FRAMES),
    Row("egs, 1M, 40 jobs", "1000000 --feats", VALIDATE, f"kaldi-doctor egs data {CHAIN}"),
    Row("check full, 50,000 compressed 40-dim", FEATURES, COPY_FEATURES, FULL),
    Row("check full, those features with --no-cache", FEATURES, COPY_FEATURES, f"{FULL} --no-cache"),
    Row("check full, those features again", FEATURES, COPY_FEATURES, FULL, before=f"{FULL} >output"),
    Row("check headers, 1M", "1000000 --feats", VALIDATE, "kaldi-doctor check data"),
    Row("check tables, 1M, Python API", "1000000", VALIDATE, API),
    Row("check tables, 1M, uneven ids", "1000000 --shape uneven-ids", VALIDATE, TABLES),
    Row("check tables, 1M, Chinese", "1000000 --shape chinese", VALIDATE, TABLES),
    Row("check tables, 1M speakers", "1000000 --shape own-speaker", VALIDATE, TABLES),
    Row("check tables, 1M, every line faulty", "1000000 --shape all-faulty", "", TABLES, status=1),
    Row(
        "frames, 50,000 archives", "50000 --feats --shape own-archive", "feat-to-len scp:data/feats.scp ark,t:-", FRAMES
    ),
    Row("fix, 1M healthy", "1000000", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row("fix, 2,000 messy", "2000 --messy", "utils/fix_data_dir.sh copy", "kaldi-doctor fix copy"),
    Row(
        "filter, half of 1M",
        "1000000",
        "awk '$2 >= 320' data/utt2num_frames > list && utils/subset_data_dir.sh --utt-list list data subset",
        "kaldi-doctor filter data subset --min-frames 320",
    ),
    Row(
        "egs with advice, 1M",
        "1000000 --feats",
        VALIDATE,
        f"kaldi-doctor egs data {CHAIN} --trainer.num-chunk-per-minibatch 2048",
        status=1,
    ),
    Row("frames, 300 MP3 pipes", "300 --audio mp3-pipes", WHOLE_DURATIONS, FRAMES),
    Row("frames, 300 Opus pipes", "300 --audio opus-pipes", WHOLE_DURATIONS, FRAMES),
    Row("check, a dictionary of 200,000 words", WORDS, "utils/validate_dict_dir.pl dict", "kaldi-doctor check dict"),
    Row(
        "check, its lang directory",
        WORDS,
        "utils/validate_lang.pl --skip-determinization-check lang",
        "kaldi-doctor check lang",
        before=LANG,
    ),
    Row("check full, 20,000 WAV files", "20000 --audio wav", "", FULL),
    Row("check full, those files again", "20000 --audio wav", "", FULL, before=f"{FULL} >output"),
    Row("check full, 2,000 flac pipes", "2000 --audio flac-pipes", "", FULL),
    Row("check full, those pipes again", "2000 --audio flac-pipes", "", FULL, before=f"{FULL} >output"),
    Row("frames, 20,000 Opus pipes", "20000 --audio opus-pipes", "", FRAMES),
    Row("frames, 20,000 sox pipes", "20000 --audio sox-pipes", "", FRAMES),
    Row("frames, 20,000 nested wav-reverberate pipes", "20000 --audio reverb-pipes", "", FRAMES),
    Row("fix --convert-audio, 20,000 FLAC files", "20000 --audio flac", "", "kaldi-doctor fix copy --convert-audio"),
    Row(
        "fix --convert-audio, 20,000 sox pipes",
        "20000 --audio sox-pipes",
        "",
        "kaldi-doctor fix copy --convert-audio --feat-config wide.conf",
        before="echo --sample-frequency=16000 > wide.conf",
    ),
    Row("check tables, 10 directories of 1,050", "10500 --sets 10", "", SETS),
    Row("check tables, 100 directories of 1,050", "105000 --sets 100", "", SETS),
    Row("explain, 10,000 short failed logs", "2000 --failed-logs 10000", "", "kaldi-doctor explain exp", status=1),
    Row("import, 1M rows of Common Voice", MANIFESTS, "", IMPORT.format("voice.tsv")),
    Row("import, 1M lines of data.list", MANIFESTS, "", IMPORT.format("data.list")),
    Row(
        "check tables for WeNet with data.list, 1M",
        MANIFESTS,
        "",
        "kaldi-doctor check wenet --level tables",
        before=WENET,
    ),
    Row("batches lhotse, 1M cuts", MANIFESTS, "", f"{BATCHES} lhotse manifests/cuts.jsonl {ICEFALL} --level tables"),
    Row("batches wenet, 1M", "1000000 --shape long-wav", "", f"{BATCHES} wenet data {DYNAMIC} --level tables"),
    Row("egs for plain nnet3, 1M", "1000000 --feats", "", f"{EGS_FOR} dnn --lat-nj 40"),
    Row("egs for chain2, 1M", "1000000 --feats", "", f"{EGS_FOR} chain2 --lat-nj 40 {CONTEXT}"),
    Row("egs for x-vectors, 1M", "1000000 --shape long-wav", "", f"{EGS_FOR} xvector {ONE_FRAME} --level tables"),
    Row("check tables, 10M", "10000000", "", TABLES),
    Row("check tables with a forecast, 1M", "1000000", "", f"kaldi-doctor check {WITH_FORECAST}"),
    Row("report with a forecast, 1M", "1000000", "", f"kaldi-doctor report {WITH_FORECAST}"),
    Row("explain, 1 GB in 10,000 logs", "2000 --logs 10000", "", "kaldi-doctor explain exp"),
    Row(
        "batches espnet, 1M in two shape files, numel on 8 ranks",
        MANIFESTS,
        "",
        f"{BATCHES} espnet manifests --batch-type numel --batch-bins 40000000 --world-size 8",
    ),
    Row(
        "batches espnet, 1M in a data directory, folded",
        "1000000",
        "",
        f"{BATCHES} espnet data --level tables --max-wav-duration 30",
    ),
    Row(
        "batches funasr, 1M, EspnetStyleBatchSampler on 8 ranks",
        MANIFESTS,
        "",
        f"{BATCHES} funasr manifests/funasr.jsonl --level tables --batch-sampler EspnetStyleBatchSampler "
        "--world-size 8 --max-source-length 3000 --max-token-length 3000",
    ),
    Row("batches openspeech, 1M", MANIFESTS, "", f"{BATCHES} openspeech manifests/openspeech.txt --level tables"),
    Row("batches fairseq-lua, 1M", MANIFESTS, "", f"{BATCHES} fairseq-lua manifests/train.de -maxbatch 1200"),
]


GROWTH_SIZES = (2000, 100_000, 1_000_000)
GROWTH = {
    "check tables": ("", "check data --level tables", "k.check('data', settings=TABLES)"),
    "check": ("--feats", "check data", "k.check('data')"),
    "frames": ("--feats", "frames data", "k.frames('data')"),
    "egs": ("--feats", f"egs data {CHAIN}", f"k.forecast('data', '{CHAIN}')"),
    "fix, messy": ("--messy", "fix copy", "k.fix('copy')"),
    "filter": ("", "filter data subset --min-frames 320", "k.filter_directory('data', 'subset', k.Criteria(320))"),
    "stats": ("", "stats data --level tables", "k.stats('data', settings=TABLES)"),
    "report": ("", "report data --level tables", "k.write_report('data', 'report.html', settings=TABLES)"),
    "import": (
        "--manifests",
        "import manifests/voice.tsv subset --level tables",
        "k.import_manifest('manifests/voice.tsv', 'subset', settings=TABLES)",
    ),
    "batches espnet": (
        "",
        "batches espnet data --level tables",
        "k.forecast_espnet('data', k.EspnetOptions(level='tables'))",
    ),
    "batches wenet": (
        "--shape long-wav",
        "batches wenet data --level tables --batch-size 16",
        "k.forecast_wenet('data', k.WenetOptions(level='tables', batch_size=16))",
    ),
    "batches lhotse": (
        "--manifests",
        "batches lhotse manifests/cuts.jsonl --level tables --max-duration 200",
        "k.forecast_lhotse('manifests/cuts.jsonl', k.LhotseOptions(level='tables', max_duration=200))",
    ),
}
"""For each command: the options of its corpus, its command line, and the same through the Python API."""
API_START = "import kaldi_doctor as k; TABLES = k.ReadSettings('tables')"
