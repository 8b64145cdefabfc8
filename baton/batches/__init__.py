"""Lead lists, from the file to queued turns.

A file is read by `sheets`, `table`, `columns` and `leads`, in that order. `intake` stores leads from
there or from memory, `plan` previews them, `queue` gives them turns and `progress` reads what came of them.
`mending` changes one row, and `sweeps` acts on all of the drafts.
"""
