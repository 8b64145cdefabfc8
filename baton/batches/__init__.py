"""Lead lists, from the file to queued turns.

A file is read by `sheets`, `table`, `columns` and `leads`, in that order. `queue.start` takes leads from
there or from memory, `plan` previews them, and `progress` reads what came of them.
"""
