"""A small pipeline whose outputs tell which sample each row is, and how it was drawn."""

from headrace import fn, pipeline_def


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def numbered(file, size, **options):
    """Each sample's index, epoch and a random draw. All are read from the one `file`."""
    index = fn.readers.file(files=[str(file)] * size, name="R", **options)[1]
    return index, fn.epoch(), fn.random.uniform()


def rows(pipe, batches):
    """A tuple for each sample, with a value from each output."""
    found = []
    for _ in range(batches):
        found += zip(*(output.as_array().ravel().tolist() for output in pipe.run()), strict=True)
    return found
