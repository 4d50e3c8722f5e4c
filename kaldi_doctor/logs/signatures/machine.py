"""The limits of the machine and its scheduler: time, memory, disks and GPUs."""

import re

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields
from kaldi_doctor.logs.translations import NO_SPACE

_KILLED = [
    "Ended (code 137)",
    "; signal 9)",
    "with status 137",
    "return status 35072",
    "{before:t} Killed",
    "oom-kill",
    "oom_kill",
    "Out of memory: Kill",
    "Exceeded job memory limit",
    "killed by signal: Killed",
    "with signal SIGKILL",
    "Signal 9 (SIGKILL)",
]
_LESS_MEMORY = {"Kaldi": "lower --nj, or add --max-jobs-run to run.pl in cmd.sh; on a cluster, add --mem there"}


def _is_kill(fields: Fields) -> bool:
    """A shell prints "Killed" alone, or after the process id."""
    return bool(re.fullmatch(r"(.*\d|.*\])?", fields.get("before", "")))


SIGNATURES = [
    Signature(
        "time-limit",
        ["DUE TO TIME LIMIT", "exceeded hard wallclock time", "job killed: walltime"],
        "the scheduler killed the job at its time limit",
        "ask the scheduler for more time (sbatch and slurm.pl take --time), or split the work into more jobs",
        effect="the job's output is incomplete",
        hides=["killed", "shuffle-killed"],
    ),
    Signature(
        "shuffle-killed",
        _KILLED,
        "a shuffle job was killed, most likely for lack of memory (RAM): each holds a whole egs archive, and up to 50 "
        "run at once",
        "run fewer jobs at once with --egs.opts '--max-shuffle-jobs-run 4', ask the queue for more with --mem, or "
        "lower --trainer.frames-per-iter for smaller archives",
        effect="get_egs.sh stops",
        needs=["shuffle-egs --srand"],
        when=_is_kill,
        hides=["killed"],
    ),
    Signature(
        "killed",
        _KILLED,
        "a process was killed by signal 9, which most often means that the machine or the job's allowance ran out of "
        "memory (RAM)",
        "confirm it with dmesg or sacct; run fewer jobs or loader workers at once, ask for more memory, or split very "
        "long utterances",
        in_toolkit=_LESS_MEMORY,
        effect="the job's output is incomplete",
        when=_is_kill,
        harmless_in_success=True,
    ),
    Signature(
        "worker-died",
        [
            "process.BrokenProcessPool:",
            "TerminatedWorkerError:",
            "RuntimeError: DataLoader worker (pid(s) {:t}) exited unexpectedly",
        ],
        "a worker process died without an exception",
        [
            PossibleCause(
                "it was killed for lack of memory (RAM)",
                "dmesg or the scheduler reports that",
                "use fewer workers, or split long recordings into segments first",
            ),
            PossibleCause(
                "a library crashed on one input", "it also dies with a single job", "see which file that job read last"
            ),
        ],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "gpu-memory",
        [
            "Failed to allocate a memory region of",
            "CUDA out of memory",
            "CUDA error: out of memory",
            "Your GPU ran out of memory",
            'cudaError_t 2 : "out of memory"',
            "Cannot allocate memory from CUDA",
            "cuda runtime error (2) : out of memory",
            "OOM when allocating tensor",
        ],
        "the GPU ran out of memory[ ({total} in all)]",
        [
            PossibleCause("other jobs share the GPU", "nvidia-smi lists other processes", "give each job its own"),
            PossibleCause(
                "the minibatch[ of {sizes}] is too large for this model",
                "it fails in the first batches",
                "lower its size",
            ),
            PossibleCause(
                "an utterance is very long", "it fails later, always at the same batch", "remove or split the longest"
            ),
        ],
        in_toolkit={
            "Kaldi": "the size is --trainer.num-chunk-per-minibatch. To make jobs take turns, set exclusive mode "
            "(nvidia-smi -c 3) and pass --use-gpu=wait",
            "ESPnet": "lower batch_bins or batch_size, whichever batch_type uses, and raise accum_grad",
            "WeNet": "lower batch_size or max_frames_in_batch under batch_conf, and max_length under filter_conf",
            "WeSpeaker": "lower batch_size under dataloader_args",
            "FunASR": "lower dataset_conf.batch_size; for inference, cut long audio with a VAD model",
            "icefall": "lower --max-duration",
        },
        effect="training stops",
        details=["--minibatch-size={sizes}", "M, total:{total}, free/total"],
        hides=["out-of-memory"],
    ),
    Signature(
        "out-of-memory",
        ["std::bad_alloc", "Cannot allocate memory", "MemoryError", "can't allocate memory"],
        "a program ran out of memory (RAM)",
        [
            PossibleCause(
                "too many jobs run at once, or the job's allowance is too small",
                "the job succeeds when it runs alone",
                "run fewer jobs, or ask for more memory",
            ),
            PossibleCause(
                "the language model is too large to be compiled into a graph",
                "an fst program fails",
                "build the graph from a pruned model, and rescore with the large one",
                when=lambda fields: "graph" in fields,
            ),
            PossibleCause(
                "an utterance is very long, or a damaged archive gives an absurd size",
                "it always fails at the same utterance",
                "split long recordings into segments, or write the archive again",
                when=lambda fields: "graph" not in fields,
            ),
        ],
        in_toolkit=_LESS_MEMORY,
        clues={"graph": ["fstdeterminizestar", "fsttablecompose", "fstminimizeencoded", "arpa2fst"]},
        commands=[check_command("finds very long utterances and damaged archives")],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "shared-memory",
        ["killed by signal: Bus error", "insufficient shared memory", "unable to write to file </torch_"],
        "the data loader's workers ran out of shared memory (/dev/shm)",
        "raise it (docker run --shm-size 8G), or lower num_workers",
        hides=["disk-full"],
    ),
    Signature(
        "disk-full",
        ["No space left on device", "Disk quota exceeded", "(disk full?)", "(full disk?)", *NO_SPACE],
        "a write failed because the disk is full or the quota is used up",
        "free space (df -h; old egs are large) or use another disk, then rerun the step, as its output is truncated",
        hides=["write-failed"],
    ),
    Signature(
        "archive-unwritable",
        [
            "Write failure to archive file detected: {path}",
            "Write failure to script file detected: {path}",
            "Write failure to {path}",
        ],
        "writing to a file[, {path},] failed midway, which nearly always means that the disk is full or the quota is "
        "used up",
        "check with df -h and quota; free space or use another disk, then rerun the step, as its output is truncated",
        role=MessageRole.SYMPTOM,
        when=lambda fields: re.fullmatch(r"[^|]*/.*", fields.get("path", "")),
        hides=["write-failed"],
    ),
    Signature(
        "too-many-open-files",
        ["Too many open files", "received 0 items of ancdata"],
        "the job reached its limit of open files",
        "raise it with `ulimit -n`, or use fewer archives or loader workers",
        in_toolkit={"Kaldi": "a larger --trainer.frames-per-iter gives fewer archives of egs"},
        hides=["permission-denied"],
    ),
    Signature(
        "gpu-unavailable",
        [
            "No CUDA GPU detected!",
            "Failed to create CUDA context, no more unused GPUs",
            "This script is intended to be used with GPUs but you have not compiled Kaldi with CUDA",
            "no CUDA-capable device is detected",
            "CUDA driver version is insufficient",
            "no kernel image is available",
            "No CUDA GPUs are available",
            "Torch not compiled with CUDA enabled",
            "Found no NVIDIA driver on your system",
        ],
        "no usable GPU was found",
        [
            PossibleCause(
                "the job sees no GPU, or all are taken",
                "nvidia-smi, run as the job is, fails or shows them busy",
                "install the driver, check CUDA_VISIBLE_DEVICES, or run fewer jobs",
            ),
            PossibleCause(
                "the toolkit was built without CUDA, or for another driver or GPU",
                "nvidia-smi shows a free GPU",
                "build or install it again with a CUDA version that the driver and the GPU support",
            ),
        ],
        in_toolkit={
            "Kaldi": "train.py takes --use-gpu=wait to make jobs take turns, and --use-gpu=no to train on the CPU",
            "ESPnet": "--ngpu 0 trains on the CPU",
        },
        harmless_in_success=True,
    ),
    Signature(
        "too-few-gpus",
        ["CUDA error: invalid device ordinal", "Duplicate GPU detected"],
        "the run asks for more GPUs than the job can see",
        "make the number of processes equal to the number of GPUs in CUDA_VISIBLE_DEVICES",
        in_toolkit={"ESPnet": "it is --ngpu", "icefall": "it is --world-size"},
    ),
    Signature(
        "port-taken",
        ["RuntimeError: Address already in use", "Error: The server socket has failed to listen"],
        "the port on which the training processes meet is taken, by another run or the remains of one",
        "end that run, or choose another port",
        in_toolkit={"icefall": "it is --master-port"},
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "ranks-out-of-step",
        ["Watchdog caught collective operation timeout", "NCCL error in", "NCCL Error", "Connection closed by peer"],
        "the processes of a distributed run lost touch with each other",
        [
            PossibleCause("one of them failed first", "its log has an earlier error", "mend that"),
            PossibleCause(
                "they have different numbers of batches, so one waits for ever",
                "it happens at the end of an epoch",
                "give them equal shares of the data",
            ),
            PossibleCause(
                "NCCL cannot reach the other GPUs or machines",
                "it happens at the start",
                "run with NCCL_DEBUG=INFO, which shows the reason",
            ),
        ],
        needs=["Traceback (most recent call last)", "terminate called", "ProcessGroupNCCL"],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "queue-unavailable",
        ["rror submitting jobs to queue"],
        "the job could not be submitted: cmd.sh names queue.pl or slurm.pl, and the cluster is missing or refuses it",
        "on a single machine, change queue.pl to run.pl in cmd.sh; on a cluster, correct conf/queue.conf or slurm.conf",
        hides=["program-missing"],
    ),
]
