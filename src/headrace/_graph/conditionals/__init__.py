"""Python's own conditionals, steered by a value for each sample.

`convert` finds a function's source, and `rewrite` turns its conditionals into calls of
`statements` and `expressions`. Those run every branch once, each in a scope (`scopes`) whose
operators see only its samples, and merge what the branches made (`values`).
"""
