"""The fuzzers of Python's parsers still work, and what they once found stays mended."""

from pathlib import Path

import pytest
from fuzz import seeds, targets

FINDINGS = Path(__file__).with_name("findings")


@pytest.mark.parametrize("target", targets.ALL, ids=lambda x: x.__name__)
def test_seeds_and_findings_give_a_result_or_one_of_our_errors(tmp_path, target):
    targets.prepare(tmp_path)
    found = [x.read_bytes() for x in FINDINGS.glob(f"{target.__name__}-*")]
    inputs = [*getattr(seeds, target.__name__)(tmp_path), *found]

    assert inputs
    for data in inputs:
        target(tmp_path, data)
