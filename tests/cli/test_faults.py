import random
import shutil
import signal
import time

import polars as pl
import pytest

import simstudy

SMALL = ("n=20", "dgp.mean=0")


def fragile(how):
    return f"+estimators.fragile={{_target_:my_study.fragile,how:{how}}}"


@pytest.mark.parametrize(
    ("how", "status", "words", "is_retried"),
    [
        ("crash", "error", "SIGSEGV", False),
        ("exit", "error", "exit code 3", False),
        ("killed", "error", "SIGKILL", True),
        ("memory", "error", "MemoryError", True),
        ("hang", "timeout", "after 1 s", True),
    ],
)
def test_a_fatal_call_costs_its_own_row(study, undisturbed, how, status, words, is_retried):
    options = (*SMALL, fragile(how), "workers=1", *["timeout=1"] * (how == "hang"))
    study.run(*options)
    rows = study.rows()
    others = undisturbed(10).filter(pl.col("dgp.mean") == 0, n=20)
    assert rows.filter(pl.col("estimator") != "fragile").equals(others)
    failed = rows.filter(pl.col("status") != "ok")
    assert 0 < failed.height < 10
    assert failed["status"].unique().to_list() == [status]
    assert failed["message"].str.contains(words).all()

    study.run(*options, env={"HEALED": "1"})
    assert study.rows().height == 30
    assert (study.rows()["status"] == "ok").all() == is_retried


def test_a_worker_killed_from_outside_costs_nothing(study, undisturbed):
    process = study.launch("replications=50", "workers=2")
    study.wait_until(lambda: len(study.parts()) >= 2)
    study.processes()[0].kill()
    assert process.wait() == 0
    assert study.rows().equals(undisturbed(50))


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_worker_stuck_in_compiled_code_ends_with_the_run(study, sent):
    process = study.launch("dgp.mean=100", fragile("hang"))
    study.wait_until(lambda: "noisy" in study.calls())
    process.send_signal(sent)
    process.wait(timeout=30)
    study.wait_until(lambda: not study.processes(), seconds=10)


def test_damaged_files_are_named_set_aside_and_recomputed(study, undisturbed):
    study.run()
    cut, flipped = study.parts()[0], study.parts()[-1]
    cut.write_bytes(cut.read_bytes()[:100])
    contents = bytearray(flipped.read_bytes())
    contents[len(contents) // 3] ^= 1
    flipped.write_bytes(contents)
    (study.folder / "results/my_study/replications.parquet").write_bytes(b"PAR1")
    output = study.run()
    assert cut.name in output
    assert flipped.name in output
    assert len(list(cut.parent.glob("damaged/*"))) == 2
    assert study.rows().equals(undisturbed(10))


def test_two_runs_in_one_folder_duplicate_nothing(study, undisturbed):
    processes = [study.launch("replications=40", "workers=1", pause=0.005) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert study.rows().equals(undisturbed(40))


def test_shards_in_one_folder_or_copied_together(study, undisturbed):
    places = ["all", "all", "apart"]
    processes = [
        study.launch(f"shard={k}/3", f"out={out}", pause=0) for k, out in enumerate(places)
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(study.calls()) == 80
    assert simstudy.load(study.folder / "apart").height in (26, 28)
    shutil.copytree(study.folder / "apart", study.folder / "all", dirs_exist_ok=True)
    study.run("out=all")
    assert not study.calls()
    assert study.rows("all").equals(undisturbed(10))


@pytest.mark.slow
def test_fifty_kills_at_random_moments(study, undisturbed):
    rng = random.Random(0)
    for _ in range(50):
        process = study.launch("replications=1000", "workers=2", pause=0.02)
        time.sleep(rng.uniform(0.2, 3))
        if rng.random() < 0.3 and (workers := study.processes()):
            rng.choice(workers).kill()
            time.sleep(rng.uniform(0, 0.5))
        process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        process.communicate()
        assert process.returncode != 0, "the run ended before it could be killed"
    assert simstudy.load(study.folder / "results/my_study").height > 500
    study.run("replications=1000")
    assert study.rows().equals(undisturbed(1000))
    assert not study.processes()
