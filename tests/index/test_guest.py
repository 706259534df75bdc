"""The JVM is a guest in its caller's process. Each test starts one, on the bridge under test."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import recsys.index
from recsys.index import bridge

PACKAGE = Path(recsys.index.__file__).parent
PRELUDE = """
import itertools, os, signal, sys, threading, time
from recsys.errors import EngineError, ModelError
from recsys.index import Indexer, LuceneIndex, MoreLikeThisProvider, bridge

def build(path="index"):
    Indexer(path).write([("a", ["noir", "heist"]), ("b", ["noir"]), ("c", ["spy"])])
    return LuceneIndex(path)

def ask(index):
    return MoreLikeThisProvider(index).neighbours("a")[0][0]

def in_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()

def endless(then):
    for item in itertools.count():
        if item == 500:
            then()
        yield item, ["noir"]

def send(number, after=0.05):
    threading.Timer(after, os.kill, [os.getpid(), number]).start()

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux")
jpype_only = pytest.mark.skipif(bridge.name() != "jpype", reason="PyLucene brings its own jars")


@pytest.fixture
def run(tmp_path):
    """Runs a program, which must end with `status` and a silent stderr. Gives what it printed."""

    def run(program, status=0, **environment):
        paths = [PACKAGE.parents[1], *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in paths)
        done = subprocess.run(
            [sys.executable, "-c", PRELUDE + dedent(program)],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (status, "")
        return done.stdout.strip()

    return run


def test_importing_and_naming_the_bridge_start_nothing(run):
    program = "print(bridge.name(), {'jpype', 'lucene'} & set(sys.modules))"
    assert run(program) == f"{bridge.name()} set()"


def test_first_use_may_come_from_a_worker_thread(run):
    program = """
        in_thread(lambda: print(ask(build())))
        print(ask(LuceneIndex("index")), *{"jpype", "lucene"} & set(sys.modules))
    """
    module = {"jpype": "jpype", "pylucene": "lucene"}[bridge.name()]
    assert run(program).split() == ["b", "b", module]


def test_eight_threads_start_it_and_share_an_index(run):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(8) as pool:
            indexes = list(pool.map(build, "12345678"))
            print(*set(pool.map(ask, [indexes[0]] * 400)))
    """
    assert run(program) == "b"


def test_ctrl_c_stops_indexing_and_keeps_the_earlier_index(run):
    program = """
        build().close()
        try:
            Indexer("index").write(endless(lambda: send(signal.SIGINT)))
        except KeyboardInterrupt:
            print(*LuceneIndex("index"), ask(build()))
    """
    assert run(program) == "a b c b"


def test_ctrl_c_as_the_writer_opens_leaves_no_lock(run):
    program = """
        with bridge.java("no writer") as java:
            open_writer = java.IndexWriter
        java.IndexWriter = lambda *given: (open_writer(*given), signal.raise_signal(signal.SIGINT))
        try:
            build()
        except KeyboardInterrupt:
            java.IndexWriter = open_writer
            print(ask(build()))
    """
    assert run(program) == "b"


def test_ctrl_c_while_it_starts_leaves_it_usable(run):
    program = """
        try:
            send(signal.SIGINT, after=0.1)
            Indexer("index").write(endless(lambda: None))
        except KeyboardInterrupt:
            print(ask(build()))
    """
    assert run(program) == "b"


def test_sigterm_reaches_pythons_handler(run):
    program = """
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        Indexer("index").write(endless(lambda: send(signal.SIGTERM)))
    """
    run(program, status=7)


def test_sigterm_without_a_handler_ends_the_process(run):
    run("Indexer('index').write(endless(lambda: send(signal.SIGTERM)))", status=-signal.SIGTERM)


def test_exit_waits_for_no_open_index_or_busy_daemon_thread(run):
    program = """
        import atexit
        atexit.register(lambda: print(ask(index)))
        index = build()
        def keep_asking():
            while True:
                ask(index)
        for _ in range(4):
            threading.Thread(target=keep_asking, daemon=True).start()
        busy = threading.Event()
        keep_indexing = lambda: Indexer("other").write(endless(busy.set))
        threading.Thread(target=keep_indexing, daemon=True).start()
        busy.wait()
        sys.exit(3)
    """
    assert run(program, status=3) == "b"


@linux_only
def test_a_hundred_opens_leak_no_file_mapping_or_thread(run):
    program = """
        def held():
            with open("/proc/self/maps") as maps, bridge.java("no threads") as java:
                mapped = maps.read().count(os.path.abspath("index"))
                return mapped, len(os.listdir("/proc/self/fd")), java.Thread.activeCount()

        def use():
            with LuceneIndex("index") as index:
                assert ask(index) == "b"
            assert ask(LuceneIndex("index")) == "b"  # Never closed, only dropped.

        index = build()
        assert held()[0] > 0
        index.close()
        before = held()
        for _ in range(100):
            in_thread(use)
        print(before[0], [now - then for now, then in zip(held(), before)])
    """
    assert run(program) == "0 [0, 0, 0]"


@pytest.mark.parametrize(
    "locale",
    [{"LANG": "C.UTF-8"}, {"LANG": "C"}, {"LC_ALL": "C"}],
    ids=lambda setting: "=".join(*setting.items()),
)
def test_a_folder_with_accents_in_any_locale(run, tmp_path, locale):
    program = r"""
        import locale
        state = lambda: (locale.setlocale(locale.LC_ALL), dict(os.environ))
        before = state()
        print(ask(build("films \xe9t\xe9")), state() == before)
    """
    assert run(program, **{"LC_ALL": "", "LC_CTYPE": ""} | locale) == "b True"
    assert [folder.name for folder in tmp_path.iterdir()] == ["films été"]


@pytest.mark.slow
@linux_only
def test_a_fork_works_before_first_use_and_gets_advice_after(run):
    program = """
        import gc, warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_child(work):
            sys.stdout.flush()
            if os.fork() == 0:
                signal.alarm(30)
                try:
                    print(work())
                except EngineError as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0

        def fill_memory_and_close():
            ballast = []
            for _ in range(10):
                ballast.append([bytes(1_000) for _ in range(20_000)])
                gc.collect()
                time.sleep(0.05)
            index.close()
            return "closed"

        in_child(lambda: ask(build()))
        index = build()
        in_child(lambda: ask(index))
        in_child(build)
        in_child(fill_memory_and_close)
        print(ask(index))
    """
    assert run(program).split() == ["b", "True", "True", "closed", "b"]


@linux_only
def test_a_write_that_the_system_refuses_is_one_line(run):
    program = """
        import resource
        build().close()
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, resource.RLIM_INFINITY))
        try:
            Indexer("index").write((item, [f"tag {item}"]) for item in range(5_000))
        except ModelError as error:
            print(error)
        print(*LuceneIndex("index"))
    """
    message, items = run(program).splitlines()
    assert "cannot write the index" in message
    assert "File too large" in message
    assert items == "a b c"


REPORT_FAILURE = """
    try:
        print(ask(build()))
    except EngineError as error:
        print(error)
"""


def test_an_unknown_bridge_is_named(run):
    assert "'jython'; it must be pylucene or jpype" in run(REPORT_FAILURE, RECSYS_BRIDGE="jython")


@jpype_only
def test_a_setting_names_the_folder_of_jars(run, tmp_path):
    folder = tmp_path / "jars été"
    assert f"{folder} holds no jars" in run(REPORT_FAILURE, RECSYS_JARS=str(folder))
    shutil.copytree(PACKAGE / "jars", folder)
    assert run(REPORT_FAILURE, RECSYS_JARS=str(folder)) == "b"
    next(folder.glob("lucene-queries*")).unlink()
    assert "org.apache.lucene.queries" in run(REPORT_FAILURE, RECSYS_JARS=str(folder))
