"""The rules of thumb that a recipe's mixture and `plan budget` both start from."""

MAX_EPOCHS = 4  # up to here, repeated tokens are worth nearly as much as fresh ones
RULE_OF_THUMB = 20.0  # tokens a parameter
