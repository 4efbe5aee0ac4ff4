"""The Loader under real Lightning and real torchrun."""

import json
import subprocess

import pytest
from support.frameworks import torchrun

from headrace import fn, pipeline_def

pytestmark = pytest.mark.torch


def loader(samples, shuffle):
    from headrace.plugin.pytorch import Loader

    @pipeline_def(batch_size=4, num_threads=1)
    def numbered():
        return fn.readers.file(files=[__file__] * samples, labels=list(range(samples)))[1]

    return Loader(numbered(), shuffle=shuffle, seed=3)


@pytest.fixture
def fit(tmp_path):
    """Trains with a checkpoint after each step and each epoch. Returns what the model saw."""
    import lightning
    import torch
    from lightning.pytorch.callbacks import ModelCheckpoint

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))
            self.trained, self.validated = [], []

        def training_step(self, batch):
            self.trained.append((self.current_epoch, batch[0].flatten().tolist()))
            return (self.weight - batch[0].float().mean()) ** 2

        def on_validation_epoch_start(self):
            self.validated.append([])

        def validation_step(self, batch):
            self.validated[-1] += batch[0].flatten().tolist()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def run(resume=None, **settings):
        saves = [
            ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1),
            ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1),
        ]
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(
            accelerator="cpu", max_epochs=3, callbacks=saves, **quiet, **settings
        )
        model, validation = Model(), loader(13, False)
        trainer.fit(model, loader(10, True), validation, ckpt_path=resume and tmp_path / resume)
        trainer.validate(model, validation, verbose=False)
        return model

    return run


@pytest.mark.filterwarnings("ignore:::lightning", "ignore:.*LeafSpec")
class TestLightning:
    def test_it_fits_validates_and_resumes_anywhere(self, fit):
        whole = fit()
        epochs = [[n for e, batch in whole.trained if e == at for n in batch] for at in range(3)]
        assert [sorted(epoch) for epoch in epochs] == [list(range(10))] * 3
        assert epochs[0] != epochs[1] != epochs[2]
        # The first is the sanity check, which stops after two batches.
        assert whole.validated == [list(range(8)), *[list(range(13))] * 4]

        for name, done in [("step=1", 1), ("step=3", 3), ("step=5", 5), ("epoch=1", 6)]:
            resumed = fit(f"{name}.ckpt")
            assert resumed.trained == whole.trained[done:], name
            assert resumed.weight == whole.weight

    def test_shortened_epochs_each_have_a_new_order(self, fit):
        whole, short = fit(), fit(limit_train_batches=1)
        assert short.trained == whole.trained[::3]


RANK = """
import json, sys
from pathlib import Path
import torch
from headrace import fn, pipeline_def
from headrace.plugin.pytorch import Loader

@pipeline_def(batch_size=4, num_threads=1)  # each rank gets a seed of its own
def numbered():
    return fn.readers.file(files=[__file__] * 41, labels=list(range(41)), random_shuffle=True)[1]

folder, loader, seen = Path(__file__).parent, Loader(numbered()), []
assert len(loader) == 11
torch.distributed.init_process_group("gloo")
rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
if (folder / "state.pt").exists():
    loader.load_state_dict(torch.load(folder / "state.pt", weights_only=True))
for epoch in range(loader.epoch, int(sys.argv[1])):
    loader.sampler.set_epoch(epoch)
    for step, (labels,) in enumerate(loader):
        model(labels.float()).mean().backward()  # it waits for every rank
        seen.append([epoch, labels.flatten().tolist()])
        if (ranks, epoch, step) == (2, 1, 1):
            break
torch.distributed.barrier()
if rank == 0:
    torch.save(loader.state_dict(), folder / "state.pt")
(folder / f"{ranks}-{rank}.json").write_text(json.dumps({"len": len(loader), "seen": seen}))
torch.distributed.destroy_process_group()
"""


def run_ranks(script, ranks, *arguments):
    done = subprocess.run(
        [*torchrun(ranks), script, *arguments],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(script.with_name(f"{ranks}-{n}.json").read_text()) for n in range(ranks)]


def test_two_ranks_under_torchrun_resume_as_three(tmp_path):
    script = tmp_path / "rank.py"
    script.write_text(RANK)

    two, three = run_ranks(script, 2, "2"), run_ranks(script, 3, "3")

    # Of 41 samples, two ranks take 6 steps. After 2 steps, three ranks take 3 for the other 25.
    assert [(rank["len"], len(rank["seen"])) for rank in two] == [(6, 6 + 2)] * 2
    assert [(rank["len"], len(rank["seen"])) for rank in three] == [(4, 3 + 4)] * 3
    batches = [batch for rank in two + three for batch in rank["seen"]]
    assert all(labels for _, labels in batches)
    for epoch in range(3):
        assert sorted(n for at, labels in batches if at == epoch for n in labels) == list(range(41))
