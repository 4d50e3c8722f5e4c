"""Seeded random pipes, sound and faulty, and the comparison of the models with the real programs."""

import random
import re
import shlex
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

from media_support import noise, shell
from support import write_wav

from kaldi_doctor.media.audio.pipes import PipeReader
from kaldi_doctor.media.faults import Fault, Unusable

FAMILIES = ("sox", "ffmpeg", "flac", "sph2pipe", "wav-reverberate", "chain")
RATES = (8000, 11025, 16000, 22050, 32000, 44100, 48000)
_ENCODE = "ffmpeg -nostdin -y -v 0 -i {wav}"
_MAKERS = {
    "flac": "sox {wav} {out}",
    "24.wav": "sox {wav} -b 24 {out}",
    "8.wav": "sox {wav} -b 8 {out}",
    "float.wav": "sox {wav} -e float {out}",
    "ulaw.wav": "sox {wav} -e mu-law {out}",
    "sph": "sox {wav} {out}",
    "ulaw.sph": "sox {wav} -e mu-law {out}",
    "aiff": "sox {wav} {out}",
    "mp3": f"{_ENCODE} {{out}}",
    "vbr.mp3": f"{_ENCODE} -q:a 5 -write_id3v1 1 -metadata title=x {{out}}",
    "bare.mp3": f"{_ENCODE} -write_xing 0 {{out}}",
    "bare.vbr.mp3": f"{_ENCODE} -write_xing 0 -q:a 5 {{out}}",
    "opus": f"{_ENCODE} {{out}}",
    "cut.opus": f"{_ENCODE} whole.opus && ffmpeg -nostdin -y -v 0 -ss 0.2 -i whole.opus -c copy {{out}}",
    "ogg": f"{_ENCODE} {{out}}",
    "m4a": f"{_ENCODE} {{out}}",
}
KINDS = ("wav", "wav", "wav", "wav", "flac", "raw", *_MAKERS)


class Comparison(NamedTuple):
    verdict: str
    """works, fails, asserts, estimated or unchecked, if the model was right to say so; else wrong."""
    told: object
    real: tuple[int, int, int] | None


class RandomPipes:
    """Writes its sources into the working directory, each when it is first needed."""

    def __init__(self, seed, variants=3):
        self.rng = random.Random(seed)
        self._seed, self._variants = seed, variants

    def source(self, *kinds):
        kind, variant = self.rng.choice(kinds or KINDS), self.rng.randrange(self._variants)
        name = f"{self._seed}-{variant}.{kind}"
        if not Path(name).exists():
            rng = random.Random(name)
            rate, wav = rng.choice(RATES), name if kind == "wav" else "plain.wav"
            write_wav(wav, rng.randint(rate // 2, 3 * rate), rate, channels=rng.choice([1, 1, 2]))
            if kind == "raw":
                Path(name).write_bytes(noise(2 * rng.randint(4000, 9000)))
            elif kind != "wav":
                shell(_MAKERS[kind].format(wav=wav, out=name))
        return name

    def some(self, chance, *choices):
        """One of the choices so often, and else nothing."""
        return self.rng.choice(choices) if self.rng.random() < chance else ""

    def seconds(self, most=1.5):
        seconds = f"{self.rng.uniform(0, most):.{self.rng.choice([1, 2, 2, 3, 7])}f}"
        return self.some(0.1, f"0:0{seconds}", f"00:00:0{seconds}") or seconds

    def rate(self):
        return self.rng.choice([*RATES, 8000, 16000, "8k", "16k"])

    def shuffled(self, *parts):
        return " ".join(filter(None, self.rng.sample(parts, len(parts))))

    def sox(self, name=None):
        some, name = self.some, name or self.source()
        kind = "wav" if name == "-" else name.rpartition(".")[2]
        given = self.shuffled(
            some(0.3, f"-t {kind}") or some(0.05, "-t wav", "-t flac", "-t aiff", "-t sph", "-t ogg", "-t mp3"),
            some(0.15, "-v 0.5", "--vol 1.25", "--volume=-1"),
            some(0.1, "-D", "-R", "-G", "-V1", "--norm", "-q"),
            some(0.12, f"-r {self.rate()}", "-c 1", "-b 16", "-e signed"),
        )
        if kind == "raw":
            given = self.shuffled(f"-r {self.rate()}", "-e signed -b 16", some(0.5, "-c 1", "-c 2", "-B", "-t raw"))
        wanted = self.shuffled(
            some(0.96, *["-t wav"] * 12, "-twav", "--type=wav", "-t wavpcm", "-t flac", "-t sph"),
            some(0.5, f"-r {self.rate()}"),
            some(0.3, "-c 1", "-c 1", "-c 2", "-c3"),
            some(0.6, *["-b 16"] * 8, "-b 24", "-b 8"),
            some(0.3, "-e signed", "-e signed-integer", "-e signed", "-e float", "-e mu-law"),
            some(0.03, "-v 0.5", "-B", "-L"),
        )
        effects = " ".join(self.effect() for _ in range(self.rng.choice([0, 0, 1, 1, 1, 2, 3])))
        return f"sox {given} {name} {wanted} - {some(0.03, '-r 8000', '-c 1', '-D')} {effects}"

    def effect(self):
        rng, some = self.rng, self.some
        hertz = rng.choice([100, 300, 3400, 4000, 4500, "5.5k", 7000, 8000, "12k"])
        return rng.choice(
            [
                f"speed {rng.choice([0.9, 1.1, 1.0, 0.85, '100c', '-50c'])}",
                f"tempo {some(0.3, '-s', '-q')} {rng.choice([0.9, 1.1, 1, 1.5, 0.6, 0.05])}",
                f"pitch {rng.choice([100, -200, 350])}",
                f"rate {some(0.3, '-v', '-h', '-q', '-l')} {some(0.8, self.rate())}",
                f"downsample {some(0.5, 2, 3)}",
                f"channels {rng.randint(1, 2)}",
                f"remix {some(0.1, '-m')} {rng.choice([1, 2, '-', '1,2', '1-2', '1 1', '2 0', 3, '1-3'])}",
                f"trim {self.seconds(0.7)} {some(0.8, self.seconds(), '=' + self.seconds(2.5), '999s')}",
                f"pad {self.seconds(0.3)} {some(0.5, self.seconds(0.3), '100s')}",
                f"sinc {rng.choice([hertz, f'-{hertz}', f'300-{hertz}'])}",
                f"{rng.choice(['highpass', 'lowpass'])} {some(0.3, '-1', '-2')} {hertz} {some(0.2, '0.7q', 100)}",
                f"{rng.choice(['bandpass', 'bandreject', 'allpass', 'band'])} {hertz} {rng.choice([200, '1o', '2q'])}",
                f"{rng.choice(['bass', 'treble'])} {rng.choice([3, -6])} {some(0.5, hertz)}",
                f"equalizer {hertz} 1q -3",
                rng.choice(
                    ["vol 0.5", "vol -3 dB", "vol 3dB", "gain -n -3", "gain -l 6", "gain -h", "gain", "norm -1"]
                ),
                rng.choice(["dither", "dither -s", "reverse", "dcshift -0.1", "contrast 50", "overdrive 10", "norm"]),
                rng.choice(["fade 0.1", "silence 1 0.1 1%", "reverb", "vol", "lowpass", "trim -0.2", "spede 0.9"]),
            ]
        )

    def ffmpeg(self, name=None):
        some, name = self.some, name or self.source()

        def cut(chance):
            end = some(chance, f"-t {self.seconds()}", f"-t {self.seconds()}", f"-to {self.seconds(2.5)}")
            return f"{some(chance, f'-ss {self.seconds(0.8)}')} {end}"

        raw = f"-f s16le -ar {self.rate()} {some(0.5, '-ac 1', '-ac 2')}" if name.endswith("raw") else ""
        before = self.shuffled(
            some(0.9, "-v 8", "-loglevel error", "-nostdin -hide_banner -y", "-threads 1"),
            raw or some(0.08, "-f wav", "-f flac", "-f mp3", "-ar 8000", "-ac 1", "-vn", "-fflags +bitexact"),
            cut(0.3),
        )
        picks = "-map_channel 0.0.0", "-map_channel 0.0.1", "-af 'pan=mono|c0=c0'", "-af 'pan=1c|c0=c1'"
        after = self.shuffled(
            some(0.97, "-f wav"),
            some(0.6, f"-ar {self.rate()}"),
            some(0.5, "-ac 1", "-ac 1", "-ac 2"),
            some(0.4, "-acodec pcm_s16le", "-c:a pcm_s16le", "-c:a pcm_s16le", "-c pcm_f32le", "-acodec pcm_s16"),
            some(0.2, *picks, "-af volume=0.5", "-filter:a volume=-3dB"),
            some(0.2, "-vn", "-map 0:a:0", "-map_metadata -1", "-ab 256k", "-bitexact", "-flags +bitexact", "-v loud"),
            cut(0.25),
        )
        late = some(0.1, "-ar 16000", "-ac 1", "-t 0.2", "-v 0", "-f wav", "-y", "-ar")
        return f"ffmpeg {before} -i {name} {after} {self.rng.choice(['-', '-', 'pipe:1'])} {late}"

    def flac(self):
        forms = (
            "-c -d -s",
            "-cds",
            "-s -c -d",
            "--decode --stdout --silent",
            "-dc -F",
            "-d -s -f",
            "-c -s",
            "-cd --skip=9",
        )
        name, options = self.some(0.1, self.source()) or self.source("flac"), self.rng.choice(forms)
        # Without -c it would write over the WAV of the same name.
        name = name if "c" in options.replace("decode", "") else shutil.copy(name, "copy.flac")
        return self.rng.choice([f"flac {options} {name}", f"flac {name} {options}", f"cat {name} | flac {options} -"])

    def sph2pipe(self):
        some, rng = self.some, self.rng
        times = f"{some(0.8, round(rng.uniform(0, 1), 3))}:{some(0.8, round(rng.uniform(0, 3), 2))}"
        samples = f"{some(0.8, rng.randrange(20000))}:{some(0.8, rng.randrange(40000))}"
        options = self.shuffled(
            some(0.95, *["-f wav"] * 6, "-f rif", "-f WAV", "-f sph", "-f flac"),
            some(0.8, *["-p"] * 8, "-u", "-a"),
            some(0.6, "-c 1", "-c 1", "-c 2", "-c2", "-c 0", "-c A"),
            some(0.5, f"-t {times}", f"-t {times}", f"-s {samples}", f"-s {samples}", "-t 1.5"),
        )
        return (
            f"sph2pipe {options} {some(0.05, '-c')} {some(0.1, self.source(), '-') or self.source('sph', 'ulaw.sph')}"
        )

    def wav_reverberate(self, name=None):
        some, rng, rate = self.some, self.rng, self.rate()

        def wav():
            converted = f"sox {self.source('wav')} -r {some(0.08, self.rate()) or rate} -t wav - |"
            return some(0.1, self.source("wav", "wav", "flac")) or converted

        def stretched():
            return f'wav-reverberate --duration={rng.uniform(0.5, 3):.2f} "{wav()}" - |'

        noises = [rng.choice([wav, stretched])() for _ in range(rng.choice([0, 1, 1, 2]))]
        numbers = (",".join(rng.choice(values) for _ in noises) for values in (["10", "-5.5"], ["0"] * 9 + ["9", "-1"]))
        options = self.shuffled(
            some(0.5, f"--impulse-response={shlex.quote(wav() if rng.random() < 0.3 else self.source('wav'))}"),
            f"--additive-signals={shlex.quote(','.join(noises))}" if noises else "",
            some(0.95, f"--snrs={next(numbers)}{some(0.05, ',3')}"),
            some(0.95, f"--start-times={next(numbers)}"),
            some(0.5, "--shift-output=true", "--shift-output=false", "--shift_output=F", "--shift-output"),
            some(0.3, f"--duration={rng.uniform(0, 4):.3f}"),
            some(0.2, "--rir-channel=1", "--noise-channel=1", "--input-wave-channel=1", "--multi-channel-output"),
            some(0.1, "--volume=0.5", "--normalize-output=false", "--print-args=false"),
            some(0.1, "--snr=3", "--duration 2", "--duration=2s", "--shift-output=no", "--shift-output=", "--snrs"),
        )
        return f"wav-reverberate {options} {name or shlex.quote(wav())} - {some(0.04, '--duration=1')}"

    def chain(self):
        first = self.rng.choice([self.sox, self.sox, self.ffmpeg, self.flac, lambda: f"cat {self.source()}"])()
        return f"{first} | {self.rng.choice([self.sox, self.sox, self.sox, self.ffmpeg, self.wav_reverberate])('-')}"

    def command(self, family):
        """Now and then a word is lost."""
        words = getattr(self, family.replace("-", "_"))().split()
        if self.rng.random() < 0.05 and "|" not in "".join(words):
            del words[self.rng.randrange(1, len(words))]
        return " ".join(words)


def read_by_kaldi(command):
    """The rate, channels and samples of what wav-copy gets from the pipe, or None."""
    # Without assertions, wav-reverberate loops for ever on audio that it cannot read.
    limited = ["sh", "-c", 'ulimit -t 1; exec wav-copy "$0" -', f"{command} |"]
    done = subprocess.run(limited, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode or len(done.stdout) <= 44:
        return None
    channels, rate = struct.unpack_from("<HI", done.stdout, 22)
    return rate, channels, (len(done.stdout) - 44) // (2 * channels)


def compare(command):
    """Commands that the model does not understand are not run, since they may write over their sources."""
    try:
        sound = PipeReader().describe(command)
    except Unusable as stop:
        if stop.fault in (Fault.UNCHECKED, Fault.NO_PROGRAM):
            return Comparison("unchecked", stop.detail, None)
        # sox pads even the bare header that an earlier stage leaves when it fails.
        real = None if re.search(r"\| sox .* pad ", command) else read_by_kaldi(command)
        # A build without assertions goes on where the default build stops.
        asserts = "assertion" in stop.detail or (stop.fault in (Fault.FORMAT, Fault.EMPTY) and "wav-reverb" in command)
        verdict = "fails" if not real else "asserts" if asserts else "wrong"
        return Comparison(verdict, f"{stop.fault.name}: {stop.detail}", real)
    if sound.damage and sound.samples < 0:
        return Comparison("unchecked", sound.detail, None)
    real, told = read_by_kaldi(command), (sound.rate, sound.channels, sound.samples)
    if difference := sound.format.unlike_plain_wav or (not sound.samples and "no samples"):
        return Comparison("wrong" if real else "fails", difference, real)
    if sound.damage:
        is_near = not real or (real[:2] == told[:2] and abs(real[2] - told[2]) < sound.rate / 4)
        return Comparison("estimated" if is_near else "wrong", (*told, sound.detail), real)
    return Comparison("works" if real == told else "wrong", told, real)
