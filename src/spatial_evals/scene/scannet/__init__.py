"""ScanNet's scans, and the object table that stands in for them."""
