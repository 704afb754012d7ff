"""A run with dropout, accumulation, clipping and a schedule. As a script it resumes one, and saves how it ends."""

import sys

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn, optim

PARTS = 12
PARTS_PER_STEP = 3


class Run:
    """The two heads take turns, so in each step the gradients of one are stale."""

    def __init__(self, seed, compiled):
        sg.random.seed(seed)
        self.body = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Dropout(0.3))
        self.heads = nn.ModuleList([nn.Linear(16, 4), nn.Linear(16, 4)])
        self.model = nn.ModuleList([self.body, self.heads])
        self.optimizer = optim.AdamW(self.model.parameters(), weight_decay=0.1)
        self.schedule = optim.lr_scheduler.OneCycleLR(self.optimizer, 0.1, PARTS // PARTS_PER_STEP + 3)
        self.done = 0
        self._accumulate, self._update = map(sg.jit if compiled else lambda f: f, (self._accumulate, self._update))

    def train(self, until):
        while self.done < until:
            self._accumulate(self.done // PARTS_PER_STEP % 2)
            self.done += 1
            if not self.done % PARTS_PER_STEP:
                self._update()

    def save(self, path):
        parts = {name: getattr(self, name).state_dict() for name in ("model", "optimizer", "schedule")}
        sg.save(path, parts | {"random": sg.random.get_state(), "done": self.done})

    def load(self, path):
        saved = sg.load(path)
        for name in ("model", "optimizer", "schedule"):
            getattr(self, name).load_state_dict(saved[name])
        sg.random.set_state(saved["random"])
        self.done = saved["done"]

    def _accumulate(self, head):
        x, labels = sg.random.uniform((8, 6)), sg.random.integers(8, high=4)
        with sg.record():
            loss = F.cross_entropy(self.heads[head](self.body(x)), labels)
        loss.backward()

    def _update(self):
        nn.utils.clip_grad_norm_(self.model.parameters(), 0.5)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.schedule.step()


if __name__ == "__main__":
    device, mode, source, target = sys.argv[1:]
    sg.set_default_device(device)
    run = Run(seed=99, compiled=mode == "jit")
    run.load(source)
    run.train(PARTS)
    run.save(target)
