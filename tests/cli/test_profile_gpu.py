"""`interlane profile` on the programs of tests/profile/subjects.cu. These need a GPU.

With INTERLANE_KEEP_TRACES set to a folder, they leave their traces there, as for tests/fixtures.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from program import PROGRAM, attempt, refusal, skip_without_gpu
from traced import CHECKS

SUBJECTS = PROGRAM.with_name("profile_subjects")


@pytest.fixture(scope="module", autouse=True)
def can_profile():
    if not SUBJECTS.exists():
        pytest.skip("this build has no programs for a GPU")
    message = attempt("profile", "--", "true").stderr
    skip_without_gpu(message)
    if "profiling needs NVIDIA's" in message or "was built without the headers of" in message:
        pytest.skip(message.strip())
    assert "never started CUDA" in message


@pytest.mark.parametrize("name", CHECKS)
def test_what_is_found(name, tmp_path):
    saved = Path(os.environ.get("INTERLANE_KEEP_TRACES", tmp_path)) / f"{name}.trace.json"
    example = PROGRAM.with_name("9_a_program_to_profile")
    command = [example] if name == "example" else [SUBJECTS, name]
    result = attempt("profile", "--json", "--gpu", "h100", "--save", saved, "--", *command)
    assert result.returncode == (128 + signal.SIGABRT if name == "crash" else 0), result.stderr
    advice = json.loads(result.stdout)
    # Each subject checks its results, so a second run that gave others would have a note.
    assert not [note for note in advice["notes"] if "second run" in note]
    CHECKS[name](advice)


def test_input_output_and_status_pass_through():
    result = attempt("profile", "--", SUBJECTS, "echo", input="7\n")
    assert result.returncode == 7
    assert result.stdout.count("moved 7 times") == 1
    assert "1 kernel, 7 calls" in result.stdout and "Use soa" in result.stdout


def test_a_program_without_kernels_is_named():
    message = attempt("profile", "--", SUBJECTS, "echo", input="0\n").stderr
    assert "completed no kernel" in message
    assert "never started CUDA" in refusal("profile", "--", "sh", "-c", "exit 3", status=3)


@pytest.mark.parametrize("round_", range(5))
def test_an_interrupted_program_still_gets_advice(round_):
    """The signal may find the program anywhere inside CUDA."""
    command = [PROGRAM, "profile", "--json", "--", SUBJECTS, "endless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        assert running.stderr.readline() == b"running\n"
        running.send_signal(signal.SIGINT)
        advice = json.loads(running.communicate(timeout=60)[0])
    assert running.returncode == 128 + signal.SIGINT
    assert advice.get("partial"), advice
    assert advice["arrays"][0]["best"] == "soa"
