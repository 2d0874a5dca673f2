"""Making the runs of an audit. `analysis.audit` weighs them."""
