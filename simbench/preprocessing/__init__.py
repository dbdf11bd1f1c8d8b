"""Steps that are fitted inside each resample."""
