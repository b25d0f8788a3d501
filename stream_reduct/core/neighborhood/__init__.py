"""The method for mixed, incomplete and weakly labelled tables: rows are near, not equal.

`method` keeps the costs and asks `pairs` about near pairs. `pairs` answers by a `scan` of the
`index`, in which `near` finds the near rows and `weigh` adds them up. `boundary` defines nearness.
"""
