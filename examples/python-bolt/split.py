"""A bolt that splits a line into words. It runs on Apache Storm as it is."""

import re

from pystorm import Bolt, Tuple


class Split(Bolt):
    def process(self, tup: Tuple) -> None:
        for word in re.findall(r"\w+", tup.values.text.lower()):
            if len(word) >= self.storm_conf["shortest"]:
                self.emit([word])


if __name__ == "__main__":
    Split().run()
