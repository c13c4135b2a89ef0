"""A Storm bolt that appends each order to a file. It fails a tenth of them once, to show that they come again."""

import json
import sys
from typing import TextIO

from pystorm import Bolt, Tuple


class Record(Bolt):
    auto_ack = False

    def __init__(self, results: TextIO) -> None:
        super().__init__()
        self.results = results
        self.failed: set[str] = set()

    def process(self, tup: Tuple) -> None:
        number = json.loads(tup.values.payload)["number"]
        if number % 10 == 0 and tup.values.id not in self.failed:
            self.failed.add(tup.values.id)
            self.fail(tup)
        else:
            print(number, tup.values.id, file=self.results, flush=True)
            self.failed.discard(tup.values.id)
            self.ack(tup)


if __name__ == "__main__":
    with open(sys.argv[1], "a") as file:
        Record(file).run()
