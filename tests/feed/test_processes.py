"""What only a whole process shows: imports, Ctrl-C, forks and the interpreter's exit."""

from support.pipes import run_python


def test_no_framework_is_imported_and_an_exit_with_open_queues_is_clean(photos, tmp_path):
    done = run_python(
        """
        import sys, threading, time
        from support.pipes import train
        from headrace.feed import InfeedQueue, OutfeedQueue, TensorBoardLogger, all_reduce

        busy = [InfeedQueue(train(sys.argv[1]), optimise_latency=x) for x in (False, True)]
        blocked = iter(InfeedQueue(threading.Event().wait() for _ in range(9)))
        logger = TensorBoardLogger(sys.argv[2], every=1)
        all_reduce([next(iter(logger.watch(queue))) for queue in busy])
        print({"torch", "tensorflow", "keras", "jax", "mxnet"} & sys.modules.keys())
        slow = OutfeedQueue(lambda step: time.sleep(0.02) or print(step))
        for step in range(3):
            slow.enqueue(step)
        """,
        photos,
        tmp_path,
    )
    assert (done.returncode, done.stderr, done.stdout.split()) == (0, "", ["set()", "0", "1", "2"])


def test_ctrl_c_ends_every_wait_and_loses_no_batch_and_a_fork_is_refused():
    done = run_python(
        """
        import os, signal, threading, warnings
        import headrace
        from headrace.feed import InfeedQueue, OutfeedQueue

        def interrupted(call, *args):
            try:
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
                call(*args)
            except KeyboardInterrupt:
                print("interrupted")

        for hurry in False, True:
            gate = threading.Event()
            queue = InfeedQueue((x for x in range(3) if gate.wait()), optimise_latency=hurry)
            interrupted(next, queue)
            warnings.filterwarnings("ignore", ".*multi-threaded")
            if not os.fork():
                try:
                    next(queue)
                except headrace.Error as error:
                    os._exit("forked" not in str(error))
            assert os.wait()[1] == 0
            gate.set()
            assert list(queue) == [0, 1, 2]
            interrupted(OutfeedQueue(optimise_latency=hurry).dequeue)

        def loop():
            with OutfeedQueue(lambda result: gate.wait(), buffer_depth=1) as results:
                while True:
                    results.enqueue(0)

        gate = threading.Event()
        interrupted(loop)
        gate.set()
        """
    )
    assert (done.returncode, done.stderr, done.stdout.split()) == (0, "", ["interrupted"] * 5)
