"""The model of bash gives the words that bash gives."""

import random
import subprocess
from pathlib import Path

import pytest
from support import write_tables

from kaldi_doctor import DoctorError
from kaldi_doctor.forecasting.recipes.shell.values import shown
from kaldi_doctor.forecasting.recipes.tracing import trace_recipe

SHOW = "show() { printf '%s\\0' \"$@\" >&3; }\n"
SCRIPTS = Path(__file__).with_name("constructs.txt").read_text().split("---\n")


def ours(folder, text):
    write_tables(folder, {"local/run.sh": text})
    trace = trace_recipe(f"{folder}/local/run.sh", lambda call: call.name == "show")
    return [shown(word) for found in trace.calls for word in found.call.args]


def of_bash(folder, text):
    write_tables(folder, {"run.sh": f"exec 3>&1 >/dev/null\n{SHOW}{text}"})
    done = subprocess.run(["bash", "run.sh"], cwd=folder, capture_output=True, text=True)
    return done.stdout.split("\0")[:-1]


@pytest.mark.parametrize("text", SCRIPTS, ids=range(len(SCRIPTS)))
def test_constructs(tmp_path, text):
    found = ours(tmp_path, text)
    assert found
    assert found == of_bash(tmp_path, text)


def random_word(rng, depth=0):
    name, number = rng.choice("abc"), rng.choice("mn")
    simple = ["x", "_y", "1,2", "'p q'", '""', f"${{{name}}}", f'"${name}"', f"${{{number}}}", f"${{#{name}}}"]
    simple += [f"${{{name}%_*}}", f"${{{name}//x/z}}", f"${{{name}:1:3}}", f"$(({number}*3-{rng.randrange(9)}))"]
    if depth < 2:
        inner = random_word(rng, depth + 1)
        simple += [f"${{{name}:-{inner}}}", f"${{{name}:+{inner}}}", f"$(echo {inner})", f'"$(f {inner})"']
    return "".join(rng.choices(simple, k=rng.randint(1, 3)))


def random_test(rng):
    tests = [
        f'[ -z "${rng.choice("abc")}" ]',
        f"[ $m -le {rng.randrange(4)} ]",
        "[[ $a == *x* ]]",
        "((n % 2))",
        "false",
    ]
    return rng.choice(["", "! "]) + rng.choice(tests)


def random_command(rng, depth=0):
    name = rng.choice("abc")
    commands = [f"{name}={random_word(rng)}", f"{name}+={random_word(rng)}", f"{rng.choice('mn')}=$(((m+n+1)%7))"]
    if depth < 2:
        one, two, test = random_command(rng, depth + 1), random_command(rng, depth + 1), random_test(rng)
        commands += [
            f"if {test}; then {one}; else {two}; fi",
            f"{test} && {{ {one}; }} || {{ {two}; }}",
            f"for i in 1 2; do {one}; {test} && break; {two}; done",
            f"case ${name} in x*) {one};; *) {two};; esac",
            f"( {one} )",
        ]
    return rng.choice(commands)


def random_script(rng):
    lines = ['f() { local a=$1; echo "$#$a"; }', "a=x b= m=1 n=2", *(random_command(rng) for _ in range(6))]
    return "\n".join([*lines, f'show "$a" "$b" "$c" $m $n {random_word(rng)} {random_word(rng)}\n'])


@pytest.mark.parametrize("seed", range(60))
def test_random_scripts(tmp_path, seed):
    text = random_script(random.Random(seed))
    assert ours(tmp_path, text) == of_bash(tmp_path, text), text


@pytest.mark.parametrize("seed", range(30))
def test_what_stays_known_after_an_undecided_test_holds_either_way(tmp_path, seed):
    rng = random.Random(seed)
    text = random_script(rng).replace("false", "probe").replace("((n % 2))", "probe")
    found = ours(tmp_path, text)[:3]
    for answer in ("true", "false"):
        real = of_bash(tmp_path, f"probe() {{ {answer}; }}\n{text}")
        assert all("?" in word or word == true for word, true in zip(found, real)), text


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_script_gives_words_or_a_message(tmp_path, seed):
    rng = random.Random(seed)
    for text in SCRIPTS:
        at = rng.randrange(len(text))
        damaged = text[:at] + rng.choice(["", *"\"'`$(){}[]<>|&;\\\n-0"]) + text[at + rng.randrange(3) :]
        try:
            assert isinstance(ours(tmp_path, damaged), list)
        except DoctorError as error:
            assert "run.sh" in str(error)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("if probe; then a=1; b=2; else a=3; b=2; fi; show $a $b", ["?", "2"]),
        ("a=1; probe || { a=2; exit 1; }; show $a", ["1"]),
        ("die() { exit 1; }; a=1; if probe; then a=2; else die; fi; show $a", ["2"]),
        ("f() { a=1; probe && return; a=2; }; f; show $a", ["?"]),
        ("n=0; for x in $(probe); do n=$((n+1)); done; show $n x/$(probe)/y", ["?", "x/?/y"]),
        ("n=0; while true; do probe && break; n=1; done; show $n", ["?"]),
        ("case $(probe) in a) x=1;; *) x=2;; esac; show $x", ["?"]),
        ("show $(python3 -c 'print(3/2)') $(python -c 'print(3/2)') $(perl -e 'print int(7/2)')", ["1.5", "?", "3"]),
        (". ./missing.sh; a=1; show $a $b", ["1", "?"]),
    ],
)
def test_what_only_a_run_could_tell_is_unknown(tmp_path, text, words):
    assert ours(tmp_path, text) == words


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\nwhile true; do :; done", ":2: .* 10,000 rounds of one loop"),
        ("f() { f; }; f", "40 nested functions"),
        (". local/run.sh", "40 nested functions"),
        ("x=ab; while true; do x=$x$x; done", "characters in one value"),
        ("echo {1..9999}{1..9999}", "10,000 words"),
        ("for i in $(seq 999999999); do :; done", "10,000 words"),
        ("for i in {1..999}; do for j in {1..999}; do :; done; done", "200,000 commands"),
        ("(" * 5000 + "\n", "run.sh:1: .*nested too deeply"),
        ("#" * 2_000_000, "1 MiB"),
        ("a=1\nif true; then\n  b=2\n", "run.sh:2: .*expected 'fi'"),
        ('\n\na="open\n', 'run.sh:3: .*closing " is missing'),
        ("show a\n".encode("utf-16"), "UTF-16"),
        ("echo 'give a corpus'\nexit 1\nshow a", "run.sh:2: .*give a corpus"),
    ],
    ids=range(13),
)
def test_limits_and_faults_are_named(tmp_path, text, problem):
    with pytest.raises(DoctorError, match=problem):
        ours(tmp_path, text)
