"""Reading predictions: plain files in the field's formats, both hosts' logs, and result files."""
