"""Writing reports, editing workbooks and looking at documents.

The work is done in the sandbox, by guest/report, guest/workbooks and guest/viewing.
"""
