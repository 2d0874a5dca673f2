"""The catalogue, the data folder and downloads."""
