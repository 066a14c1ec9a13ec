"""Stages that ask a language model."""

__all__: list[str] = []
