"""Components for the tests of the shell bolt and spout: components.py NAME runs one."""

import os
import subprocess
import sys
import time

from pystorm import BatchingBolt, Bolt, ReliableSpout


def note(name, value):
    with open(name, "a") as file:
        print(value, file=file)


def first_time(name):
    known = os.path.exists(name)
    note(name, os.getpid())
    return not known


class Obey(Bolt):
    """Does what the tuple says, and then emits its number."""

    def initialize(self, conf, context):
        note("pids", os.getpid())

    def process(self, tup):
        n, do = tup.values.n, tup.values.do
        if do == "raise":
            raise ValueError("bad " + os.environ["TOKEN"])
        if do == "exit" or do == "exit once" and first_time("exited"):
            os._exit(3)
        if do == "fail":
            return self.fail(tup)
        if do == "extra":
            return self.emit([n, n])
        if do == "start a helper":
            note("pids", subprocess.Popen(["sleep", "120"]).pid)
        if do == "sleep":
            time.sleep(0.1)
        self.emit([n])
        if do == "hang once" and first_time("hung"):
            time.sleep(120)


class Describe(Bolt):
    def process(self, tup):
        [task] = self.emit([tup.values.v], stream="echo", need_task_ids=True)
        reader = self.context["task->component"][str(task)]
        names = [self.topology_name, self.component_name, tup.component, tup.stream]
        settings = [self.storm_conf["size"], os.getenv("TOKEN"), os.getenv("OTHER")]
        self.emit(
            [" ".join(map(str, [*names, reader, *settings]))], direct_task=task + 1
        )


class Forget(Bolt):
    auto_ack = False

    def process(self, tup):
        self.emit([tup.values.n])
        if tup.values.do != "forget once" or not first_time("forgot"):
            self.ack(tup)


class Unready(Obey):
    def initialize(self, conf, context):
        note("starts", 1)
        with open("starts") as starts:
            if len(starts.readlines()) < 7:
                raise OSError("the database is away")


class Batch(BatchingBolt):
    def process_batch(self, key, tups):
        if any(tup.values.do == "raise" for tup in tups):
            raise ValueError("bad batch")
        note("batches", len(tups))
        for tup in tups:
            self.emit([tup.values.n], anchors=[tup])


class Numbers(ReliableSpout):
    """Emits 1 to 100, goes on after the last that was acked, and dies once on the way."""

    def initialize(self, conf, context):
        note("acked", 0)
        with open("acked") as acked:
            self.n = max(map(int, acked))

    def next_tuple(self):
        if self.n == 50 and first_time("died"):
            os._exit(3)
        if self.n < 100:
            self.n += 1
            self.emit([self.n], tup_id=self.n, need_task_ids=True)

    def ack(self, tup_id):
        super().ack(tup_id)
        note("acked", repr(tup_id))

    def deactivate(self):
        note("deactivated", 1)


globals()[sys.argv[1]]().run()
