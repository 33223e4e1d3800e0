"""`qcassay batch` with stand-ins for the schedulers, which really run the scripts. test_slurm.py has a real one."""

import logging
import os
import stat

import pytest

from qcassay.core.submission import Submission
from qcassay.workers.batch.systems import SYSTEMS, Adapter

SCHEDULERS = {
    "slurm": ("sbatch", "SLURM_JOB_ID=$id", "Submitted batch job $id", "squeue", "$id $name"),
    "pbs": ("qsub", "PBS_JOBID=$id.head", "$id.head", "qselect", "$id.head"),
    "sge": ("qsub", "JOB_ID=$id", "Your job $id (x) has been submitted", "qstat", "  $id 0.5 $name me r"),
    "lsf": ("bsub", "LSB_JOBID=$id", "Job <$id> is submitted", "bjobs", "$id me RUN short a b $name Jan 2"),
}
AWKWARD_FOLDER = """it's "$(touch pwned)" `touch pwned` $$$ ; #SBATCH é"""


@pytest.fixture
def scheduler(tmp_path, program, processes, monkeypatch, caplog):
    """Jobs get an empty environment and trace their commands. Returns the environments of the submissions."""
    caplog.set_level(logging.INFO, "qcassay")
    monkeypatch.chdir(tmp_path)
    (state := tmp_path / "scheduler").mkdir()

    def install(system, run="bash -x"):
        submit, variable, answer, listing, line = SCHEDULERS[system]
        program(
            submit,
            f"""id=$((100 + $(ls {state} | grep -c env))) name=$(basename "$PWD")
            env > {state}/$id.env; cat "$@" > {state}/$id.sh; echo "{line}" > {state}/$id.listed
            (cd /; env -i PATH="$PATH" HOME={state} {variable} {run} {state}/$id.sh
             rm {state}/$id.listed) > $name.o$id 2>&1 &
            echo "{answer}" """,
        )
        others = "" if system == "pbs" else "echo '5 another-job me'"
        program(listing, f"cat {state}/*.listed 2>/dev/null; {others or 'true'}")
        return lambda: [path.read_text() for path in state.glob("*.env")]

    return install


@pytest.fixture
def queued(serve, bonds, monkeypatch):
    served = serve()
    served.study = served.client.studies.submit(bonds(3)).id
    served.token = served.client.tokens.create("nodes", ["work"]).token
    monkeypatch.setenv("QCASSAY_TOKEN", served.token)
    monkeypatch.setenv("QCASSAY_SERVER", served.service.url)
    return served


@pytest.fixture
def batch(cli):
    return lambda *words: cli("batch", *words, "--jobs", 3, "--idle-exit", 0, "--poll", 0.05, "--until-done")


@pytest.mark.parametrize("system", SCHEDULERS)
def test_the_script_computes_a_study_and_keeps_the_token_secret(system, scheduler, queued, batch, tmp_path, caplog):
    submissions = scheduler(system)
    result = batch(system, "--folder", AWKWARD_FOLDER)
    assert result.exit_code == 0, result.stderr
    assert queued.client.studies.status(queued.study).counts.done == 3
    # One Firework waited, so one of the three jobs was enough.
    assert len(submissions()) == 1
    [folder] = (tmp_path / AWKWARD_FOLDER).iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert "stopped in good order" in (folder / f"{folder.name}.o100").read_text()
    assert queued.token not in "".join([*submissions(), caplog.text, *(path.read_text() for path in folder.iterdir())])
    assert not list(tmp_path.rglob("pwned"))


def test_jobs_can_go_straight_to_the_database(scheduler, queued, batch, mongod, monkeypatch):
    submissions = scheduler("slurm")
    uri = mongod.uri.replace("/qcassay?", f"/{queued.store.database.name}?")
    monkeypatch.delenv("QCASSAY_SERVER")
    monkeypatch.setenv("QCASSAY_MONGODB_URI", uri)
    assert batch("slurm").exit_code == 0
    assert queued.client.studies.status(queued.study).counts.done == 3
    assert uri not in submissions()[0]
    assert queued.token not in submissions()[0]


def test_nothing_is_submitted_for_work_that_jobs_cannot_serve(scheduler, queued, batch, caplog):
    submissions = scheduler("slurm", run="false")
    chain = {"symbols": ["H"] * 60, "coordinates_angstrom": [[0, 0, z] for z in range(60)]}
    queued.client.studies.submit(Submission(name="large", methods=["ccsd/cc-pvtz"], structures=[chain]))
    assert batch("slurm", "--only", "pyscf", "--memory", 500).exit_code == 0
    assert submissions() == []
    assert "needs more than their --memory" in caplog.text


def test_it_gives_up_on_jobs_that_die_at_once(scheduler, queued, batch, bonds):
    submissions = scheduler("slurm", run="false")
    queued.client.studies.submit(bonds(40, ["hf/sto-3g"]))
    result = batch("slurm")
    assert result.exit_code == 1
    assert "giving up after 5 failed rounds" in result.stderr
    # The three that are allowed at once, and then one at a time.
    assert 5 <= len(submissions()) <= 7


def test_it_gives_up_on_nodes_that_claim_but_cannot_compute(scheduler, queued, batch, program):
    program("broken", 'cd "$HOME"/../qcassay-batch/*/ && echo -n claimed > "$SLURM_JOB_ID".health')
    scheduler("slurm", run="broken")
    assert "ended without a result" in batch("slurm").stderr


def test_an_sge_job_in_error_is_not_pending(program):
    states = ["qw", "r", "Eqw", "hqw", "S", "EhRqw"]
    lines = (
        f"  {job} 0.55500 qca-3f09c2 Eve  {state}  01/02/2027 10:00:00 ENG.q 4" for job, state in enumerate(states)
    )
    program("qstat", "\n".join(f"echo '{line}'" for line in lines))
    assert Adapter(SYSTEMS["sge"]).job_ids("qca-3f09c2") == {"0", "1", "3", "4"}


@pytest.mark.parametrize(("known", "listed"), [("BEFHMQRSTUWX", {"1", "2", "3"}), ("CEHQRTW", {"1"})])
def test_a_suspended_pbs_job_has_not_ended_and_torque_still_answers(program, known, listed):
    jobs = "for job in R1 S2 U3 C4 F5; do [[ $4 == *${job:0:1}* ]] && echo ${job:1}.head; done; true"
    program("qselect", f"[[ $4 =~ ^[{known}]+$ ]] || exit 2; {jobs}")
    assert Adapter(SYSTEMS["pbs"]).job_ids("qca-3f09c2") == listed


def test_the_schedulers_refusal_is_shown(scheduler, queued, batch, program, caplog):
    scheduler("slurm")
    program("sbatch", "echo 'invalid partition specified' >&2; exit 1")
    assert batch("slurm").exit_code == 1
    assert "invalid partition specified" in caplog.text


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        ("slurm", ["--cpus-per-task=8", "--mem=16000M", "--time=26:31:00", "--partition=long", "--account=chem"]),
        ("pbs", ["-l select=1:ncpus=8:mem=16000mb", "-l walltime=26:31:00", "-q long", "-A chem"]),
        ("sge", ["-pe smp 8", "-l mem_free=2000M", "-l h_rt=26:31:00", "-q long", "-A chem"]),
        ("lsf", ["-n 8", '-R "span[hosts=1] rusage[mem=16000MB]"', "-W 1591", "-q long", "-P chem"]),
    ],
)
def test_the_directives_ask_for_what_was_given(cli, system, lines):
    words = "--jobs 1 --cores 8 --memory 2000 --walltime 26:30:01 --queue long --account chem --directive=-x --dry-run"
    header = cli("batch", system, *words.split()).stdout.partition("\n\n")[0].splitlines()[1:]
    assert {*lines, "-x"} <= {line.partition(" ")[2] for line in header}


@pytest.mark.parametrize(
    "words",
    [
        ["--queue", "long\ntouch x"],
        ["--account", "a --uid=0"],
        ["--directive", "--qos=x\ntouch x"],
        ["--folder", "a\n#$ -V"],
        ["--walltime", "12:00"],
        ["--walltime", "30"],
        ["--template", os.devnull],
    ],
)
def test_what_cannot_go_into_a_script_is_refused(cli, words):
    result = cli("batch", "sge", "--jobs", 1, "--dry-run", *words)
    assert (result.exit_code, result.stdout) == (2, "")


def test_a_sites_template_may_be_saved_on_windows(cli, tmp_path):
    text = "#!/bin/bash\n#PBS -N $${job_name}\n#PBS -l nodes=1:ppn=$${cores}\nmodule load ${X}\n$${rocket_launch}\n"
    (template := tmp_path / "torque.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    script = cli("batch", "pbs", "--jobs", 1, "--cores", 4, "--template", template, "--dry-run").stdout_bytes
    assert script.startswith(b"#!/bin/bash\n#PBS -N qca-")
    assert b"ppn=4\nmodule load ${X}\n" in script
