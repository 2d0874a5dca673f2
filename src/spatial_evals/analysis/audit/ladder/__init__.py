"""The four questions of an audit, each answered from finished runs."""
