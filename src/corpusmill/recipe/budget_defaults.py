"""Holds the defaults that a recipe's `mix` and `plan budget` share."""

MAX_EPOCHS = 4  # up to here, repeated tokens are worth nearly as much as fresh ones
RULE_OF_THUMB = 20.0  # tokens a parameter
