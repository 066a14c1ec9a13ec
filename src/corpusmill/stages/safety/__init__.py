"""Personal data, harm and rights."""
