import pytest

from headrace import custom, fn, plugin_manager
from headrace._operators.schema import all_operators


@pytest.fixture(autouse=True)
def _forget_users_operators():
    """Other tests go through all the operators that there are."""
    operators = all_operators()
    before = set(operators)
    yield
    for name in operators.keys() - before:
        del operators[name]
        vars(fn.custom if name.startswith("custom.") else fn).pop(name.rpartition(".")[2], None)
    custom._definitions.clear()
    plugin_manager._loaded.clear()
