"""Why a model fails, from one finished result."""
