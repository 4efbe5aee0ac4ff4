"""The cases of `headrace bench --operators`: a module for each family.

A module has `cases(dali, x)`, where `dali` is `nvidia.dali` or `headrace` and `x` is a
`measure_operators.Inputs`. It returns functions that add one case to the current pipeline, by name:

    def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
        return {"flip": lambda: dali.fn.flip(x.photos()), "flip/vertical": ...}

DALI's interpreter loads these files too, so they import nothing of headrace's.
"""
