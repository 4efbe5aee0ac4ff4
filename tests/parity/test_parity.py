"""headrace gives DALI's results: recorded ones always, and live ones under the marker `dali`."""

import functools

import pytest
from parity import recording
from parity.runner import Call, run
from parity.table import FAMILIES, MAX_DISTANCE, check_result, distance, pairs, table_of

import headrace
from headrace._operators.schema import all_operators

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated:DeprecationWarning")


def cases(*, random):
    return pytest.mark.parametrize(
        ("family", "name"),
        [
            (family, name)
            for family in FAMILIES
            for name, case in table_of(family).cases.items()
            if bool(case.measure) == random
        ],
    )


@pytest.fixture(scope="module", params=["recorded", pytest.param("live", marks=pytest.mark.dali)])
def dali(request):
    return functools.cache(recording.load if request.param == "recorded" else recording.ask_dali)


@cases(random=False)
def test_result_is_dalis(dali, family, name):
    case = table_of(family).cases[name]

    check_result(case, run(headrace, case.call), dali(family)[name], name)


@cases(random=False)
def test_fusion_changes_no_bit(family, name):
    call = table_of(family).cases[name].call

    for got, expected in pairs(run(headrace, call), run(headrace, call, disable_fusion=True)):
        assert got.tobytes() == expected.tobytes()


@cases(random=True)
def test_distribution_is_dalis(dali, family, name):
    case = table_of(family).cases[name]

    ours = case.digest(run(headrace, case.call))

    distances = [distance(got, expected) for got, expected in pairs(ours, dali(family)[name])]
    assert max(distances) <= MAX_DISTANCE, distances


@pytest.mark.parametrize("name", [name for name in all_operators() if name[0] != "_"])
def test_the_tables_use_every_argument(name):
    operator = all_operators()[name]
    # Another name for the same function needs no cases of its own.
    names = {x.name for x in all_operators().values() if x.function is operator.function}
    tables = [table_of(family) for family in FAMILIES]
    calls = [case.call for table in tables for case in table.cases.values()]
    calls = [call for call in calls if isinstance(call, Call) and call.operator in names]
    excused = {argument for table in tables for of, argument in table.excused if of in names}

    unused = operator.arguments.keys() - excused - {key for x in calls for key in x.arguments}

    assert None in excused or (calls and not unused), unused
